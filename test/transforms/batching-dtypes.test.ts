import { conj, tensor, vmap } from 'tapeflow';
import { expect, test } from 'vitest';

test('vmap takes a dtype from the operand where the op has a default for it', () => {
  const z = tensor([{ re: 1, im: 2 }], { dtype: 'complex128' });
  expect(vmap(conj)(z).toArray()).toEqual([{ re: 1, im: -2 }]);
});
