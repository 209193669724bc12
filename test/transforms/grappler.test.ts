import { expect, it } from 'vitest';
import { GRAPPLER_PASSES } from '../../src/backend/settings.js';
import { runSnippet } from '../support/child.js';

it('gives the eager results with all of Grappler’s passes on', async () => {
  const { status, stdout, stderr } = await runSnippet(`
    import { Adam, GradientTape, Rng, configure, jit, nn, scan, variable } from 'tapeflow';
    configure({ grappler: ${JSON.stringify(GRAPPLER_PASSES)} });
    function run(compile) {
      const rng = new Rng(0);
      const params = { filter: variable(rng.normal([3, 3, 2, 4])), bias: variable(rng.normal([4])) };
      const optimizer = new Adam(params, { learningRate: 0.1 });
      const step = compile((x) => {
        const before = params.bias.sum();
        const tape = new GradientTape();
        const loss = tape.record(() => {
          const y = nn.conv2d(x.add(rng.normal(x.shape)), params.filter, { padding: 'same' }).add(params.bias).relu();
          return scan((total, row) => [total.tanh().add(row.mean()), row], y.mean(), y)[0];
        });
        optimizer.step(tape.gradient(loss, params));
        return [before, loss, params.bias.sum()];
      });
      const x = rng.normal([3, 6, 6, 2]);
      return [0, 1, 2].flatMap(() => step(x).map((t) => t.item()));
    }
    console.log(JSON.stringify([run((f) => f), run((f) => jit(f, { compiler: 'graph' }))]));
  `);
  expect(status, stderr).toBe(0);
  const [eager, optimised] = JSON.parse(stdout);
  expect(optimised).toEqual(eager.map((value) => expect.closeTo(value, 4)));
});
