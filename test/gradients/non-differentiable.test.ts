import { grad, jvp, raw, tensor } from 'tapeflow';
import { expect, test } from 'vitest';
import { opNamed, Primitive } from '../../src/core/op.js';
import { NON_DIFFERENTIABLE } from '../../src/gradients/non-differentiable.js';
import { ruleFor } from '../../src/gradients/registry.js';
import { expectError } from '../support/checks.js';

test('each op on the list exists, and has no rule', () => {
  const names = [...NON_DIFFERENTIABLE.keys()];
  expect(names.map((name) => (Primitive.named.get(name) ?? opNamed(name)).def.name)).toEqual(names);
  expect(names.filter(ruleFor)).toEqual([]);
});

const seed = [1, 2];
const modes = (f) => [() => grad((x) => f(x).sum())(tensor([2, 3])), () => jvp(f, tensor([2, 3]), tensor([1, 1]))[1]];

test.each([
  ['Poisson', (lam) => raw.StatelessRandomPoisson({ shape: [2], seed, lam, dtype: 'float32' })],
  ['binomial', (x) => raw.StatelessRandomBinomial({ shape: [2], seed, counts: x, probs: x.div(5), dtype: 'float32' })],
])('a %s draw is a constant in both modes', (_, draw) => {
  const expected = draw(tensor([2, 3])).toArray();
  for (const derivative of modes((x) => x.mul(draw(x)))) expect(derivative().toArray()).toEqual(expected);
});

test.each([
  ['StatelessRandomGammaV2', (alpha) => raw.StatelessRandomGammaV2({ shape: [2], seed, alpha })],
  ['PreventGradient', (input) => raw.PreventGradient({ input })],
  ['FakeQuantWithMinMaxArgs', (inputs) => raw.FakeQuantWithMinMaxArgs({ inputs })],
  ['Unique', (x) => raw.Unique({ x })[0]],
  ['StringToNumber', (input) => raw.StringToNumber({ string_tensor: raw.AsString({ input }) })],
])('a path through %s throws', (name, f) => {
  const named = name === 'StringToNumber' ? /StringToNumber|AsString/ : new RegExp(name);
  for (const derivative of modes(f)) expectError(derivative, 'GRADIENT', named);
});
