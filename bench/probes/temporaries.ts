/** The peak memory of a loop with no scope, no dispose and no await. */
import { ones } from 'tapeflow';
import { peakResidentBytes } from '../child/measure.js';
import type { Target } from '../child/target.js';

export function probe(): Target[] {
  const megabyte = ones([250_000]);
  let x = megabyte;
  for (let i = 0; i < 10_000; i++) x = x.add(megabyte);
  x.data();
  return [
    { name: '10 GB of temporaries with no scope: peak memory', value: peakResidentBytes(), unit: 'bytes', atMost: 1e9 },
  ];
}
