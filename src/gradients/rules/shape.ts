import { range } from '../../base/shapes.js';
import { integersOf } from '../../core/tensor.js';
import { raw } from '../../ops/raw.js';
import { reshape, stack, transpose, unstack } from '../../ops/shape.js';
import { linear, type AnyRule } from '../rule.js';

export const shapeRules: AnyRule[] = [
  linear(raw.Reshape).wrt('tensor', [], (g, { tensor }) => reshape(g, tensor.shape)),
  linear(raw.ExpandDims).wrt('input', [], (g, { input }) => reshape(g, input.shape)),
  linear(raw.Squeeze).wrt('input', [], (g, { input }) => reshape(g, input.shape)),
  linear(raw.BroadcastTo)
    .broadcasts()
    .wrt('input', [], (g) => g),
  linear(raw.Fill)
    .broadcasts()
    .wrt('value', [], (g) => g),
  linear(raw.Transpose).wrt('x', ['perm'], (g, { perm }) => {
    const order = integersOf(perm);
    return transpose(
      g,
      range(0, g.rank).map((axis) => order.indexOf(axis)),
    );
  }),
  linear(raw.Pack).wrt('values', [], (g, _, { axis }) => unstack(g, { axis })),
  linear(raw.Unpack).wrt('value', [], (g, _, { axis }) => stack(g, { axis })),
];
