import { readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FileError } from '../../src/base/errors.js';
import { readLibraryNames, renameLibraries } from '../../src/install/elf.js';
import { elfLibrary, scratch } from './fixtures.js';

const sound = elfLibrary('libcurl.so.4', ['libssl.so.3', 'libc.so.6']);
const renamed = new Set(['libcurl.so.4', 'libssl.so.3']);

function saved(bytes: Buffer): string {
  const path = join(scratch(), 'library.so');
  writeFileSync(path, bytes);
  return path;
}

test('renames the soname, the needed names and the version table, and nothing else', () => {
  const path = saved(sound);
  renameLibraries(path, renamed);
  expect(readFileSync(path)).toEqual(elfLibrary('tf_curl.so.4', ['tf_ssl.so.3', 'libc.so.6']));
});

test.runIf(process.platform === 'linux')('reads a file that a real linker wrote', () => {
  const names = readLibraryNames(process.execPath);
  expect(names).toContainEqual(expect.objectContaining({ role: 'needed', name: 'libc.so.6' }));
  expect(names).toContainEqual(expect.objectContaining({ role: 'versioned', name: 'libc.so.6' }));
});

test('a file cut at any length is refused and left as it was', () => {
  const path = saved(sound);
  for (let length = sound.length - 1; length >= 0; length--) {
    truncateSync(path, length);
    expect(() => renameLibraries(path, renamed)).toThrow(FileError);
    expect(readFileSync(path).equals(sound.subarray(0, length))).toBe(true);
  }
});

test('an altered file is refused untouched, or changes only from lib to tf_', () => {
  const path = saved(sound);
  const bytes = fc.oneof(fc.uint8Array({ minLength: 1, maxLength: 8 }), fc.constant(new Uint8Array(8).fill(255)));
  const edits = fc.array(fc.tuple(fc.noBias(fc.nat(sound.length - 1)), bytes), { minLength: 1, maxLength: 4 });
  const outcomes = { refused: 0, renamed: 0 };
  const law = fc.property(edits, (chosen) => {
    const altered = Buffer.from(sound);
    for (const [at, values] of chosen) Buffer.from(values).copy(altered, at);
    writeFileSync(path, altered, { flag: 'r+' });
    try {
      renameLibraries(path, renamed);
    } catch (error) {
      outcomes.refused++;
      return error instanceof FileError && readFileSync(path).equals(altered);
    }
    outcomes.renamed++;
    return readFileSync(path, 'latin1').replaceAll('tf_', 'lib') === altered.toString('latin1');
  });
  fc.assert(law, { seed: 1, numRuns: 3000 });
  expect(Math.min(outcomes.refused, outcomes.renamed)).toBeGreaterThan(300);
});

test('a table that claims a huge size is refused before it is read', () => {
  const endless = Buffer.from(sound);
  endless.writeBigUInt64LE(2n ** 40n, endless.length - 24);
  expect(() => readLibraryNames(saved(endless))).toThrow(/more than 4096 entries/);
});
