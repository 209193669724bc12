/** The peak memory of reading a file of 2.5 GiB in each format, as a multiple of its tensors' bytes. */
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { checkpoint, concat, full, tensor } from 'tapeflow';
import { isolated } from '../child/isolated.js';
import { peakResidentBytes } from '../child/measure.js';
import type { Target } from '../child/target.js';

const FLOATS_PER_GIB = 2 ** 28;
/** One tensor is past 2 GiB itself, and the others lie past that offset. */
const GIB = [2.25, 0.125, 0.125];
const FILES = { safetensors: 'x.safetensors', npz: 'x.npz', checkpoint: 'checkpoints' };

export async function write(folder: string): Promise<null> {
  const tensors = GIB.map((size, index) => concat([full([size * FLOATS_PER_GIB - 1], 1), tensor([2 + index])]));
  for (const [format, name] of Object.entries(FILES)) {
    await (format === 'checkpoint' ? checkpoint.save : checkpoint.write)(join(folder, name), tensors);
  }
  return null;
}

export async function peakOfReading(path: string): Promise<number> {
  const tensors = [...(await checkpoint.read(path)).values()].filter(({ rank }) => rank > 0);
  const peak = peakResidentBytes();
  const ranges = tensors.map((x) => [x.min().item(), x.max().item()]).join(' ');
  if (ranges !== '1,2 1,3 1,4') throw new Error(`${path} was read wrongly: its tensors range over ${ranges}`);
  return peak;
}

export async function probe(): Promise<Target[]> {
  const folder = await mkdtemp(join(tmpdir(), 'tapeflow-'));
  const bytes = GIB.reduce((sum, size) => sum + size) * 2 ** 30;
  try {
    await isolated(import.meta.url, 'write', folder);
    const targets: Target[] = [];
    for (const [format, name] of Object.entries(FILES)) {
      const value = (await isolated<number>(import.meta.url, 'peakOfReading', join(folder, name))) / bytes;
      targets.push({ name: `Reading 2.5 GiB of ${format}: peak memory / size`, value, unit: 'ratio', atMost: 1.25 });
    }
    return targets;
  } finally {
    await rm(folder, { recursive: true });
  }
}
