/** How much faster two one-thread workers train `cnn` than one, on the same batch. It needs network namespaces. */
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { median } from '../child/measure.js';
import type { Target } from '../child/target.js';

const pathOf = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url));

function stepSeconds(workers: number, batch: number): number {
  const launch = [pathOf('../../src/cli/main.js'), 'launch', '--workers', String(workers)];
  const output = execFileSync(process.execPath, [...launch, pathOf('../child/data-parallel.js'), String(batch)]);
  return Number(output.toString().replace('[0]', ''));
}

export function probe(): Target[] {
  return [64, 256].map((batch) => ({
    name: `Speed-up of 2 one-thread workers over 1, cnn, batch ${batch}`,
    value: median(Array.from({ length: 3 }, () => stepSeconds(1, batch) / stepSeconds(2, batch))),
    unit: 'ratio',
  }));
}
