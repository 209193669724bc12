/** A long scan should trace as fast as a short one, forward and backward. */
import { full, grad, jit, ones, scan, scope, type Tensor } from 'tapeflow';
import { median, secondsOf } from '../child/measure.js';
import type { Target } from '../child/target.js';

/** The first call of a new jitted function, less its second, which only runs. */
function tracingSeconds(steps: number): number {
  const lossOf = (w: Tensor, xs: Tensor): Tensor => {
    const cell = (h: Tensor, x: Tensor): [Tensor, Tensor] => [h.matmul(w).add(x).tanh(), h.sum()];
    return scan(cell, ones([1, 8]), xs)[1].sum();
  };
  return scope(() => {
    const [f, w, xs] = [jit(grad(lossOf), { compiler: 'graph' }), full([8, 8], 0.1), ones([steps, 1, 8])];
    const call = (): unknown => f(w, xs).data();
    return secondsOf(call) - secondsOf(call);
  });
}

export function probe(): Target[] {
  tracingSeconds(2);
  const ratios = Array.from({ length: 5 }, () => tracingSeconds(1000) / tracingSeconds(10));
  // Unrolling would give about 100; the bound leaves room for noise.
  return [{ name: 'Tracing a scan of 1,000 steps / 10', value: median(ratios), unit: 'ratio', atMost: 1.5 }];
}
