import { readFileSync } from 'node:fs';
import { checkpoint } from 'tapeflow';
import { expect, test } from 'vitest';
import { newRun } from './run.js';
import { newFolder } from './support.js';

const reversed = (object) => Object.fromEntries(Object.entries(object).reverse());
const bytesOf = async (state) => readFileSync(`${await checkpoint.save(newFolder(), state)}.data-00000-of-00001`);

// An epoch is five steps, so these stop before the first, within one, and at the end of one.
test.each([undefined, 'graph', 'xla'].flatMap((compiler) => [0, 7, 10].map((stop) => ({ compiler, stop }))))(
  'a run resumed at step $stop is bit-identical to one never stopped, with the compiler $compiler',
  async ({ compiler, stop }) => {
    const [directory, whole] = [newFolder(), newRun(1, compiler)];
    whole.train(stop);
    await checkpoint.save(directory, whole.state);
    whole.train(18);

    const resumed = newRun(2, compiler);
    // A function that is traced already must see the restored state too.
    resumed.train(3);
    const reordered = reversed(resumed.state);
    await checkpoint.restore(directory, reordered);
    resumed.state.losses = reordered.losses;
    resumed.train(18);

    expect(resumed.state.losses).toEqual(whole.state.losses);
    expect(await bytesOf(resumed.state)).toEqual(await bytesOf(whole.state));
  },
);
