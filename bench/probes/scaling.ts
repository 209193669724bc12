/** Ten times the ops or the parameters. chain.ts does the same for the tape's length. */
import { Adam, full, jit, ones, scope, variable, type Tensor } from 'tapeflow';
import { costOf, tenfold, type Cost } from '../child/growth.js';
import type { Target } from '../child/target.js';
import { descend } from '../tapeflow/steps.js';

const WIDTH = 256;

function addMany(count: number): void {
  scope(() => {
    const a = ones([256]);
    let x = a;
    for (let i = 0; i < count; i++) x = x.add(a);
    x.data();
  });
}

/** Builds a network of `depth` square layers, and takes three Adam steps. */
function trainDeep(depth: number, compiled: boolean): void {
  scope(() => {
    const params = Array.from({ length: depth }, () => variable(full([WIDTH, WIDTH], 1 / WIDTH)));
    const optimizer = new Adam(params);
    const update = (x: Tensor): Tensor =>
      descend(optimizer, params, () => params.reduce((h, w) => h.matmul(w).relu(), x).mean());
    const step = compiled ? jit(update) : update;
    for (let i = 0; i < 3; i++) scope(() => step(ones([16, WIDTH])).item());
  });
}

export const ops = (count: number): Cost => costOf(addMany, count);
export const eagerParameters = (depth: number): Cost => costOf((size) => trainDeep(size, false), depth);
export const jitParameters = (depth: number): Cost => costOf((size) => trainDeep(size, true), depth);

export async function probe(): Promise<Target[]> {
  return [
    ...(await tenfold('200,000 ops / 20,000', import.meta.url, 'ops', 20_000)),
    ...(await tenfold('13 million parameters / 1.3, eager', import.meta.url, 'eagerParameters', 20)),
    ...(await tenfold('13 million parameters / 1.3, jit with tracing', import.meta.url, 'jitParameters', 20)),
  ];
}
