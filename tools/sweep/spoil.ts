/** Turns a valid call of a raw op into a mistaken one. */
import { DTYPES } from '../../src/base/dtypes.js';
import { sizeOf } from '../../src/base/shapes.js';
import { opNamed } from '../../src/core/op.js';
import type { Draw } from '../../test/property/draw.js';
import { operandsOf, type Call, type Operand } from './call.js';

type Spoiler = (call: Call, d: Draw) => unknown;

const MOST_ELEMENTS = 20_000;
const HUGE = [50_000, 2 ** 30, 2 ** 31 - 1, -(2 ** 31), -(2 ** 31) + 1];
const HUGE_64 = [2 ** 31, 2 ** 32, 2 ** 40, 2 ** 53 - 1, -(2 ** 40)];

const isInteger = ({ dtype }: Operand) => /int/.test(dtype);
const anyOperand = (call: Call, d: Draw, test = (_: Operand) => true): Operand =>
  d.pick(...operandsOf(call).filter(test)) ?? { dtype: 'int32', shape: [], data: [] };
const anyIndex = (list: unknown[], d: Draw) => d.int(0, Math.max(0, list.length - 1));

function badInteger(d: Draw, near: number, isWide: boolean): number {
  if (d.oneIn(3)) return d.pick(...HUGE, ...(isWide ? HUGE_64 : []));
  return d.pick(0, 0, -1, -1, -2, -7, 1, 2, 3, 9, 100, near + 1, near - 1, -near, 2 * near);
}

export function spoilShape(shape: number[], d: Draw): number[] {
  const axis = anyIndex(shape, d);
  return d.pick(
    () => [],
    () => [0],
    () => [sizeOf(shape)],
    () => shape.toSpliced(axis, 1),
    () => shape.toSpliced(d.int(0, shape.length), 0, d.int(0, 2)),
    () => shape.toSpliced(axis, 1, 0),
    () => shape.toSpliced(axis, 1, 0),
    () => shape.toSpliced(axis, 1, 1),
    () => shape.toSpliced(axis, 1, (shape[axis] ?? 1) + d.pick(1, 5, 40)),
    () => shape.toSpliced(axis, 1, Math.max(0, (shape[axis] ?? 1) - 1)),
    () => shape.toReversed(),
    () => [...Array(d.pick(2, 4, 6, 9, 50)).fill(1), ...shape],
    () => d.shape(0, 5),
  )();
}

const oneShape: Spoiler = (call, d) => {
  const operand = anyOperand(call, d);
  operand.shape = spoilShape(operand.shape, d);
};

/** Inputs that had one shape get another together, which passes the kernel's first checks. */
const likeShapes: Spoiler = (call, d) => {
  const old = anyOperand(call, d).shape;
  const shape = spoilShape(old, d);
  for (const operand of operandsOf(call)) if (String(operand.shape) === String(old)) operand.shape = [...shape];
};

/** One size changes wherever it appears, in shapes and in lists of sizes. */
const oneSize: Spoiler = (call, d) => {
  const [old, size] = [d.pick(...anyOperand(call, d).shape), d.pick(0, 0, 0, 1, 7)];
  for (const operand of operandsOf(call)) {
    if (isInteger(operand) && operand.shape.length <= 1 && d.bool()) {
      operand.data = operand.data.map((x) => (x === old ? size : x));
    } else operand.shape = operand.shape.map((x) => (x === old ? size : x));
  }
};

/** The same axis changes in every input that is not a list of sizes. */
const oneAxis: Spoiler = (call, d) => {
  const [axis, change] = [d.pick(0, 0, -1, -1, 1, -2), d.pick('empty', 'empty', 'drop', 'deepen')];
  const depth = d.pick(1, 3, 5, 8);
  for (const operand of operandsOf(call)) {
    const { shape } = operand;
    if (shape.at(axis) === undefined || (isInteger(operand) && shape.length === 1 && d.bool())) continue;
    if (change === 'deepen') operand.shape = [...Array(depth).fill(depth < 8 ? 2 : 1), ...shape];
    else operand.shape = change === 'empty' ? shape.with(axis, 0) : shape.toSpliced(axis, 1);
  }
};

const integers: Spoiler = (call, d) => {
  const operand = anyOperand(call, d, isInteger);
  const at = anyIndex(operand.data, d);
  const bad = badInteger(d, Number(operand.data[at] ?? 1), operand.dtype === 'int64');
  if (d.oneIn(4)) operand.data = [bad];
  else if (d.oneIn(8)) operand.data.reverse();
  else operand.data[at] = bad;
};

const floats: Spoiler = (call, d) => {
  const operand = anyOperand(call, d, (each) => !isInteger(each));
  const bad = d.pick('NaN', 'NaN', 'Infinity', '-Infinity', 0, -1, 1e30, -1e30, 1e-30, 1e9);
  if (d.bool()) operand.data = [bad];
  else operand.data[anyIndex(operand.data, d)] = bad;
};

const dtypes: Spoiler = (call, d) => {
  const chosen = anyOperand(call, d);
  const [old, isAlone] = [chosen.dtype, d.oneIn(5)];
  const dtype = d.oneIn(3)
    ? isInteger(chosen)
      ? 'int64'
      : d.pick('float32', 'float16', 'bfloat16')
    : d.pick(...DTYPES);
  for (const operand of isAlone ? [chosen] : operandsOf(call)) if (operand.dtype === old) operand.dtype = dtype;
  if (!isAlone) for (const name in call.attrs) if (call.attrs[name] === old) call.attrs[name] = dtype;
};

const order: Spoiler = (call, d) => {
  const [a, b] = [anyOperand(call, d), anyOperand(call, d)];
  [a.shape, a.data, b.shape, b.data] = [b.shape, b.data, a.shape, a.data];
};

const listLength: Spoiler = (call, d) => {
  const length = d.int(0, 3);
  for (const { name, numberAttr, typeListAttr } of opNamed(call.op).def.inputs) {
    const members = call.inputs[name];
    if (!Array.isArray(members) || members.length === 0) continue;
    call.inputs[name] = Array.from({ length }, () => structuredClone(d.pick(...members)));
    delete call.attrs[numberAttr ?? typeListAttr];
  }
};

function spoilList(list: number[], d: Draw): number[] {
  const at = anyIndex(list, d);
  const bad = badInteger(d, list[at] ?? 1, true);
  if (d.bool()) return list.toSpliced(at, 1, bad);
  return d.pick(
    [],
    list.slice(1),
    [...list, 1],
    list.map((x, axis) => (axis > 0 && axis < list.length - 1 ? bad : x)),
    list.toReversed(),
  );
}

function spoilText(text: string, d: Draw): string {
  const at = d.int(0, text.length);
  return d.pick('', text.slice(0, at) + d.pick('', 'i', 'z', ',', '...', '->', ' ') + text.slice(at + d.int(0, 1)));
}

/** Those that follow from the inputs are spoilt through them. */
function freeAttrs(op: string) {
  const { attrs, inputs } = opNamed(op).def;
  return attrs.filter(({ name }) => !inputs.some((x) => [x.typeAttr, x.numberAttr, x.typeListAttr].includes(name)));
}

const attr: Spoiler = (call, d) => {
  const chosen = d.pick(...freeAttrs(call.op));
  if (!chosen) return;
  const { name, type, allowed } = chosen;
  const old = call.attrs[name] ?? chosen.default;
  const spoilers = {
    bool: () => !old,
    int: () => badInteger(d, old, true),
    float: () => d.pick(0, -1, 1e30, 1e-30),
    type: () => d.pick(...DTYPES),
    string: () => (name === 'data_format' ? d.pick('NCHW', 'NCDHW', 'NHWC') : spoilText(old, d)),
    shape: () => spoilList(old ?? [], d),
    'list(int)': () => spoilList(old, d),
    'list(float)': () => spoilList(old, d),
  };
  call.attrs[name] = allowed?.length ? d.pick(...allowed) : spoilers[type]?.();
};

function spoilersFor(call: Call): Spoiler[] {
  const operands = operandsOf(call);
  const attrCount = Math.min(freeAttrs(call.op).length, 4);
  return [
    ...[oneShape, oneShape, oneShape, likeShapes, oneSize, oneAxis, floats, dtypes],
    ...(operands.length > 1 ? [order, oneShape] : []),
    ...(operands.some(isInteger) ? [integers, integers, integers, integers] : []),
    ...(Object.values(call.inputs).some(Array.isArray) ? [listLength] : []),
    ...Array(attrCount && attrCount + 1).fill(attr),
  ];
}

export function spoil(valid: Call, d: Draw): Call {
  const call = structuredClone(valid);
  for (let count = d.pick(1, 1, 2, 2, 3); count > 0; count--) d.pick(...spoilersFor(call))(call, d);
  if (operandsOf(call).some(({ shape }) => sizeOf(shape) > MOST_ELEMENTS)) return spoil(valid, d);
  call.way = d.oneIn(7) ? (d.oneIn(8) ? 'xla' : 'graph') : 'eager';
  for (const operand of operandsOf(call)) {
    if (call.way !== 'eager' && d.oneIn(8) !== isInteger(operand)) operand.constant = true;
  }
  return call;
}
