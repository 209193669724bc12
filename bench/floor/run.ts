/** The three ways to run a program. Each gives a function that fills the result's slot with a new handle. */
import { encodeAttr, type EncodedAttrs } from '../../src/backend/attrs.js';
import type { GraphOutput, Pointer } from '../../src/backend/drivers/driver.js';
import { Graph } from '../../src/backend/graph.js';
import { deleteHandle } from '../../src/backend/handles.js';
import { Kernel } from '../../src/backend/kernel.js';
import { maxPoolGradient, usesOneDnn } from '../../src/backend/one-dnn.js';
import { POOLING } from './network.js';
import { kernelOf, type Call, type Program, type Slot } from './program.js';

type Form = (program: Program, result: Slot) => () => void;

/** Calls each kernel in turn, and frees each handle straight after its last use. */
const eager: Form = ({ calls }, result) => {
  const lastUse = new Map<Slot, Call>();
  for (const call of calls) {
    for (const slot of call.inputs) if (lastUse.has(slot)) lastUse.set(slot, call);
    for (const slot of call.outputs) lastUse.set(slot, call);
  }
  lastUse.delete(result);
  const plan = calls.map((call) => ({
    ...call,
    // The kernels that tapeflow picks.
    kernel: call.op === 'MaxPoolGrad' && usesOneDnn() ? maxPoolGradient(POOLING, undefined) : kernelOf(call),
    spent: [...lastUse.keys()].filter((slot) => lastUse.get(slot) === call),
  }));
  return () => {
    for (const { kernel, inputs, outputs, spent } of plan) {
      const handles = kernel.run(inputs);
      for (let i = 0; i < handles.length; i++) outputs[i].handle = handles[i];
      for (const slot of spent) deleteHandle(slot.handle);
    }
  };
};

function asFunction({ calls, constants, parameters }: Program, result: Slot, callAttrs: EncodedAttrs): () => void {
  const graph = new Graph();
  const edges = new Map<Slot, GraphOutput>();
  const edgesOf = (slots: Slot[]): GraphOutput[] => slots.map((slot) => edges.get(slot)!);
  for (const slot of constants) edges.set(slot, graph.constant(slot.dtype, slot.handle));
  for (const slot of parameters) {
    const { dtype, shape } = slot;
    edges.set(
      slot,
      dtype === 'resource' ? graph.parameter(dtype, [], { dtype: 'float32', shape }) : graph.parameter(dtype, shape),
    );
  }
  const nodes = new Map<Call, Pointer>();
  const usersOf = (slots: Slot[]): Call[] =>
    [...nodes.keys()].filter(({ inputs }) => inputs.some((slot) => slots.includes(slot)));
  for (const call of calls) {
    // An update waits until its variable's value has been used, or it would have to copy that value.
    const reads = usersOf(call.inputs.filter(({ dtype }) => dtype === 'resource'));
    const after = usersOf(reads.flatMap(({ outputs }) => outputs)).map((user) => nodes.get(user)!);
    const operation = graph.add({ op: call.op, inputs: edgesOf(call.inputs), attrs: call.attrs, after });
    call.outputs.forEach((slot, index) => edges.set(slot, { operation, index }));
    nodes.set(call, operation);
  }
  const effects = calls.filter(({ outputs }) => outputs.length === 0).map((call) => nodes.get(call)!);
  const compiled = graph.toFunction(edgesOf(parameters), edgesOf([result]), effects);
  compiled.register();
  const kernel = new Kernel(compiled.name, callAttrs, 1, undefined);
  return () => void (result.handle = kernel.run(parameters)[0]);
}

export const FORMS: Readonly<Record<string, Form>> = {
  eager,
  graph: (program, result) => asFunction(program, result, []),
  xla: (program, result) =>
    asFunction(program, result, [['_XlaMustCompile', encodeAttr('floor', '_XlaMustCompile', 'bool', true)]]),
};
