/** The peak bytes of a gradient through 64 layers in 8 blocks, with and without `recompute`. */
import { Rng, grad, memory, recompute, scope, type Tensor } from 'tapeflow';
import type { Target } from '../child/target.js';

export function probe(): Target[] {
  const rng = new Rng(0);
  const [w, input] = [rng.normal([64, 64], { std: 1 / 8 }), rng.normal([4096, 64])];
  const repeat =
    (times: number, f: (x: Tensor) => Tensor) =>
    (x: Tensor): Tensor => {
      for (let i = 0; i < times; i++) x = scope(() => f(x));
      return x;
    };
  const block = repeat(8, (x) => x.matmul(w).tanh());

  const peakOf = (f: typeof block): number => {
    // Each call of memory() starts a new peak.
    const { bytes } = memory();
    scope(() => void grad((x: Tensor) => repeat(8, f)(x).sum())(input));
    return memory().peakBytes - bytes;
  };
  const value = peakOf(recompute(block)) / peakOf(block);
  return [{ name: 'Peak bytes of 64 layers: recompute / plain', value, unit: 'ratio', atMost: 1 / 3 }];
}
