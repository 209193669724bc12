import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { lock } from 'proper-lockfile';

const POLL_MS = 250;

async function acquire(folder: string, onWait?: () => void): Promise<() => Promise<void>> {
  for (let attempt = 0; ; attempt++) {
    try {
      return await lock(folder, { lockfilePath: join(folder, 'lock') });
    } catch (error) {
      // The library's own retries would also wait out a folder that cannot be written.
      if ((error as NodeJS.ErrnoException).code !== 'ELOCKED') throw error;
      if (attempt === 0) onWait?.();
      await setTimeout(POLL_MS);
    }
  }
}

/**
 * Runs `work` while no other process does so for the same folder. The holder refreshes the lock, so that of a killed
 * process lapses after ten seconds; `work` must therefore not block the event loop for long.
 */
export async function withLock<T>(folder: string, work: () => Promise<T>, onWait?: () => void): Promise<T> {
  await mkdir(folder, { recursive: true });
  const release = await acquire(folder, onWait);
  try {
    return await work();
  } finally {
    await release();
  }
}
