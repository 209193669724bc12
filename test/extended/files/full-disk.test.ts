import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { newFolder } from '../../checkpoint/support.js';
import { childEnv, finished, root } from '../../support/child.js';

test('a full disk loses nothing and leaves nothing, and a read-only one counts what stays', async () => {
  // The disk is 2 MiB of memory, mounted where only the child sees it.
  const script = 'mount -t tmpfs -o size=2m disk "$1" && exec "$2" "$3" "$1"';
  const args = [newFolder(), process.execPath, join(root, 'test/extended/files/full-disk.ts')];
  const child = spawn('unshare', ['--mount', '--map-root-user', 'sh', '-c', script, 'sh', ...args], {
    env: childEnv(),
  });
  const { status, stdout, stderr } = await finished(child);
  expect(status, stderr).toBe(0);
  const { failures, readOnly } = JSON.parse(stdout);
  expect(Object.keys(failures)).toEqual(['checkpoints', 'x.safetensors', 'x.npz', 'model']);
  for (const count of Object.values(failures)) expect(count).toBeGreaterThan(1);
  expect(readOnly).toEqual({ undeletedFiles: 3, undeletedDirectories: 2 });
}, 600_000);
