import { deepStrictEqual as same, ok } from 'node:assert';
import { join } from 'node:path';
import { GradientTape, SGD, checkpoint, collect, jit, memory, tensor, variable } from 'tapeflow';

/** Uses each part that keeps state in the engine. Threads pass different factors, so that a mix-up between them shows. */
export async function workout(factor: number, folder: string): Promise<void> {
  for (const compiler of ['graph', 'xla'] as const) {
    const params = { w: variable(tensor(new Float32Array([0, 0]))) };
    const optimizer = new SGD(params, { learningRate: 1 });
    const step = jit(
      () => {
        const tape = new GradientTape();
        const loss = tape.record(() => params.w.mul(tensor([-factor, 1])).sum());
        optimizer.step(tape.gradient(loss, params));
      },
      { compiler },
    );
    for (let count = 0; count < 50; count++) {
      step();
      await step.async();
    }
    await checkpoint.save(join(folder, String(factor)), params);
    params.w.assign(tensor([0, 0]));
    await checkpoint.restore(join(folder, String(factor)), params);
    same([...params.w.data()], [100 * factor, -100]);
  }
  const before = memory().tensors;
  for (let count = 0; count < 1000; count++) same(tensor(factor).add(count).item(), factor + count);
  collect();
  ok(memory().tensors < before + 10);
}
