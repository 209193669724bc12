/** A step on 256 rows should cost about the same however many rows the table has. */
import { Adam, Rng, SGD, gather, ones, scope, tensor, variable, type Tensor, type Variable } from 'tapeflow';
import { timeInTurns } from '../child/measure.js';
import type { Step } from '../child/serve.js';
import type { Target } from '../child/target.js';
import { descend, embeddingUpdate, stepping } from '../tapeflow/steps.js';

const OPTIMIZERS = {
  SGD: (table: Variable): SGD => new SGD([table], { learningRate: 0.01 }),
  'lazy Adam': (table: Variable): Adam => new Adam([table], { lazy: true }),
};

function stepOn(height: number, optimizerOf: (table: Variable) => SGD | Adam, mode: string): Step {
  const table = scope(() => variable(ones([height, 64])));
  const rows = tensor(Int32Array.from({ length: 256 }, (_, i) => (i * 104_729) % height));
  return stepping(mode, embeddingUpdate(optimizerOf(table), table), rows, new Rng(0).normal([256, 64]));
}

/** Neither table's gradient needs its own rows, so nothing but the order of effects keeps a write from racing a read. */
function stepOnPair(height: number): Step {
  const tables = [0, 1].map(() => scope(() => variable(ones([height, 64]))));
  const [optimizer, rng] = [new SGD(tables, { learningRate: 1e-6 }), new Rng(0)];
  const rowsOf = (table: Variable): Tensor => gather(table, rng.integers([256], { max: height }));
  return stepping('jit', () => descend(optimizer, tables, () => rowsOf(tables[0]).mul(rowsOf(tables[1])).sum()));
}

export function probe(): Target[] {
  const [large, small] = timeInTurns([1_000_000, 10_000].map(stepOnPair), 0.5);
  const name = 'SGD on 256 rows of each of two tables, jit: tables of 1,000,000 / 10,000';
  return [...singleTables(), { name, value: large / small, unit: 'ratio', atMost: 2 }];
}

function singleTables(): Target[] {
  return Object.entries(OPTIMIZERS).flatMap(([optimizer, optimizerOf]) =>
    ['scoped', 'jit'].map((mode): Target => {
      const [large, small] = timeInTurns(
        [1_000_000, 10_000].map((height) => stepOn(height, optimizerOf, mode)),
        0.5,
      );
      const name = `${optimizer} on 256 rows, ${mode === 'jit' ? mode : 'eager'}: table of 1,000,000 / 10,000`;
      return { name, value: large / small, unit: 'ratio', atMost: 2 };
    }),
  );
}
