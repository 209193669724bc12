import { expect, it } from 'vitest';
import { runSnippet } from '../support/child.js';

it('repeats an op that oneDNN replaces, on new inputs each time', async () => {
  const { status, stdout, stderr } = await runSnippet(`
    import { configure, full, ones } from 'tapeflow';
    configure({ oneDNN: true });
    console.log([1, 2, 3].map((value) => full([64, 64], value).matmul(ones([64, 64])).data()[0]).join());
  `);
  expect({ status, stdout }, stderr).toEqual({ status: 0, stdout: '64,128,192\n' });
});
