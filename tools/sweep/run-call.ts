/** Makes a call of a raw op, and takes its gradient. */
import {
  GradientTape,
  IndexedSlices,
  TapeflowError,
  jit,
  onesLike,
  raw,
  tensor,
  variable,
  type AnyTensor,
} from 'tapeflow';
import { LAYOUTS, isComplex, isDifferentiable, isInteger } from '../../src/base/dtypes.js';
import { sizeOf } from '../../src/base/shapes.js';
import { opNamed } from '../../src/core/op.js';
import { operandsOf, type Call, type Operand } from './call.js';

const MOST_READ = 100_000;

function tensorOf({ dtype, shape, data }: Operand): AnyTensor {
  const bits = LAYOUTS[dtype].bytes * 8;
  const element = (x: number) => {
    if (dtype === 'string') return String(x);
    if (dtype === 'bool') return x > 0;
    if (!isInteger(dtype)) return x;
    const whole = BigInt(Number.isFinite(x) ? Math.round(x) : 0);
    return dtype.startsWith('u') ? BigInt.asUintN(bits, whole) : BigInt.asIntN(bits, whole);
  };
  const length = sizeOf(shape) * (isComplex(dtype) ? 2 : 1);
  const elements = Array.from({ length }, (_, index) => element(Number(data[index % data.length] ?? 1)));
  return tensor(elements as number[], { dtype, shape });
}

/** A shape and a checksum, by which two runs are compared. */
function summarise(x: AnyTensor): [shape: string, checksum: number] {
  const isReadable = x.size <= MOST_READ && x.dtype !== 'string' && LAYOUTS[x.dtype].array;
  const numbers = isReadable ? Array.from(x.data() as ArrayLike<number>, Number) : [];
  return [String(x.shape), numbers.reduce((sum, number) => sum + Math.abs(number), 0)];
}

function pullBack(tape: GradientTape, outputs: AnyTensor[], sources: AnyTensor[]): AnyTensor[] {
  const targets = outputs.filter(({ dtype, size }) => isDifferentiable(dtype) && size <= MOST_READ);
  if (targets.length === 0 || sources.length === 0) return [];
  try {
    const gradients = tape.gradient(targets, sources, { outputGradients: targets.map((x) => onesLike(x)) });
    return gradients.filter(Boolean).map((x) => (x instanceof IndexedSlices ? x.toDense() : x));
  } catch (error) {
    if (error instanceof TapeflowError && error.code !== 'RESOURCE_EXHAUSTED') return [];
    throw error;
  }
}

/** A kernel may leave unwritten its own scratch space, and the vectors that it was told not to compute. */
function isDefined({ op, attrs }: Call, output: number): boolean {
  if ((attrs.compute_uv ?? attrs.compute_v) === false) return output === 0;
  return !opNamed(op).def.outputs[output]?.name.startsWith('reserve_space');
}

/** Returns a summary of each output. */
export function runCall(call: Call): unknown {
  const { def } = opNamed(call.op);
  const held = def.inputs.filter(({ dtype }) => dtype === 'resource').map(({ name }) => call.inputs[name]);
  const operands = operandsOf(call);
  const tensors = operands.map((operand) => (held.includes(operand) ? variable(tensorOf(operand)) : tensorOf(operand)));
  const tape = new GradientTape();
  const both = (given: AnyTensor[]): [AnyTensor[], AnyTensor[]] => {
    const all = operands.map((operand, index) => (operand.constant ? tensors[index] : given[index]));
    const find = (operand: Operand) => all[operands.indexOf(operand)];
    const inputs = Object.entries(call.inputs).map(([name, x]) => [name, Array.isArray(x) ? x.map(find) : find(x)]);
    const sources = all.filter(({ dtype }) => isDifferentiable(dtype));
    tape.watch(sources);
    const results = tape.record(() => raw[call.op]({ ...Object.fromEntries(inputs), ...call.attrs }));
    const outputs = [results ?? []].flat(2);
    return [outputs, pullBack(tape, outputs, sources)];
  };
  const compiled = call.way === 'eager' ? undefined : jit(both, { compiler: call.way });
  try {
    const [outputs] = (compiled ?? both)(tensors);
    const written = tensors.filter((_, index) => held.includes(operands[index]));
    const results = outputs.filter((_, index) => isDefined(call, index));
    return [...results, ...written].map(summarise);
  } finally {
    for (const made of [tape, compiled, ...tensors]) made?.dispose();
  }
}
