import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { check, lock } from 'proper-lockfile';

const POLL_MS = 250;
const LONGEST_WAIT_MS = 2 * 60 * 60 * 1000;

/**
 * Runs `work` while no other process does so for the same folder. The holder refreshes the lock, so that of a killed
 * process lapses after ten seconds; `work` must therefore not block the event loop for long.
 */
export async function withLock<T>(folder: string, work: () => Promise<T>, onWait?: () => void): Promise<T> {
  await mkdir(folder, { recursive: true });
  const lockfilePath = join(folder, 'lock');
  const held = await check(folder, { lockfilePath });
  if (held) onWait?.();
  const release = await lock(folder, {
    lockfilePath,
    retries: { retries: LONGEST_WAIT_MS / POLL_MS, factor: 1, minTimeout: POLL_MS },
  });
  try {
    return await work();
  } finally {
    await release();
  }
}
