/** Recording and differentiating a chain of 100,000 ops, against one of 10,000. */
import { GradientTape, ones, scope } from 'tapeflow';
import { costOf, tenfold, type Cost } from '../child/growth.js';
import type { Target } from '../child/target.js';

function differentiate(length: number): void {
  scope(() => {
    const [start, tape] = [ones([256]), new GradientTape()];
    tape.watch(start);
    const end = tape.record(() => {
      let x = start;
      for (let i = 0; i < length; i++) x = x.sin();
      return x;
    });
    tape.gradient(end, start, { unconnected: 'throw' });
  });
}

export const chain = (length: number): Cost => costOf(differentiate, length);

export const probe = (): Promise<Target[]> =>
  tenfold('A tape of 100,000 ops / 10,000', import.meta.url, 'chain', 10_000);
