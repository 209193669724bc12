// Real engines, installed by the real command into caches of their own.
import { createReadStream } from 'node:fs';
import { dirname, join } from 'node:path';
import { create } from 'tar';
import { expect, test } from 'vitest';
import { installedEngine } from '../../src/backend/locate.js';
import { scratch, serve } from '../install/fixtures.js';
import { runCommand } from '../support/child.js';

function emptyCache() {
  const unset = { TAPEFLOW_LIBTENSORFLOW: undefined, LD_PRELOAD: undefined, LD_LIBRARY_PATH: undefined };
  return { env: { TAPEFLOW_CACHE: scratch(), no_proxy: '127.0.0.1', ...unset } };
}

test("conda-forge's engine loads with no LD variable, and so does an archive of it", { timeout: 900_000 }, async () => {
  const first = emptyCache();
  // With the version given, a machine that has no conda client fails here rather than downloading an archive.
  const results = await Promise.all([1, 2].map(() => runCommand(['install', '--tensorflow', '2.19.1'], first)));
  expect(results).toMatchObject([{ status: 0 }, { status: 0 }]);
  expect(results.filter(({ stderr }) => stderr.includes('Self-test passed'))).toHaveLength(1);
  expect((await runCommand(['install'], first)).stdout).toMatch(/is ready/);
  expect((await runCommand(['doctor'], first)).stdout).toMatch(/from conda[^]*2\.19\.1[^]*No faults found/);

  const cache = first.env.TAPEFLOW_CACHE;
  const file = join(scratch(), 'engine.tar.gz');
  await create({ file, cwd: dirname(dirname(join(cache, installedEngine(cache).library))), gzip: { level: 0 } }, [
    'lib',
  ]);
  const { url } = await serve((_, response) => createReadStream(file).pipe(response));
  const second = emptyCache();
  const downloaded = await runCommand(['install', '--from', `${url}/engine.tar.gz`], second);
  expect(downloaded).toMatchObject({ status: 0, stderr: expect.stringMatching(/\d MB[^]*Self-test passed/) });
  expect((await runCommand(['doctor'], second)).stdout).toMatch(/from file[^]*No faults found/);
});
