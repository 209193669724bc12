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

it('gives the same gradients of max pooling, ties included, as the plain kernel', async () => {
  const program = (oneDNN) => `
    import { Rng, configure, grad, nn, where } from 'tapeflow';
    configure({ oneDNN: ${oneDNN} });
    const rng = new Rng(0);
    const whole = (shape) => rng.integers(shape, { max: 4 }).cast('float32');
    const digits = whole([16, 24, 22, 8]);
    const x = where(digits.less(2), -Infinity, digits);
    for (const padding of ['valid', 'same']) for (const [size, stride] of [[2, 2], [3, 2], [2, 3], [[1, 4], 1]]) {
      const pool = (x) => nn.maxPool2d(x, { size, stride, padding });
      const weights = whole(pool(x).shape);
      console.log(grad((x) => pool(x).mul(weights).sum())(x).data().join(''));
    }
  `;
  const [on, off] = await Promise.all([true, false].map((oneDNN) => runSnippet(program(oneDNN))));
  expect([on.status, off.status], on.stderr + off.stderr).toEqual([0, 0]);
  expect(off.stdout).toMatch(/[1-9]/);
  const plain = off.stdout.split('\n');
  expect(on.stdout.split('\n').findIndex((line, index) => line !== plain[index])).toBe(-1);
});
