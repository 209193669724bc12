/** Turns a JavaScript function into a program, by running it once on stand-ins. */
import type { Attrs } from '../../backend/attrs.js';
import type { Described } from '../../base/errors.js';
import { activity } from '../../core/activity.js';
import { apply } from '../../core/apply.js';
import { scope } from '../../core/claim.js';
import { dispatch, withLayer, type Interpreter } from '../../core/dispatch.js';
import type { Op } from '../../core/op.js';
import { Tensor, wrap, type AnyTensor } from '../../core/tensor.js';
import { releaseAll, type Value } from '../../core/value.js';
import { canHaveGradient } from '../../gradients/registry.js';
import { Shared } from '../../tape/closure-op.js';
import { Tracer, type ValueSpec } from '../jit/tracer.js';
import { ControlFlow, InstructionLog, type Instruction, type Program } from './program.js';

/** Logs each op. The graph beneath it serves only to infer shapes. */
class Recorder implements Interpreter {
  readonly log = new InstructionLog();
  readonly outside = new Set<Value>();
  private readonly device = activity.device;

  constructor(private readonly tracer: Tracer) {}

  use(values: readonly Value[]): void {
    for (const value of values) if (!this.log.has(value) && !this.outside.has(value)) this.outside.add(value.retain());
  }

  apply(op: Op, inputs: readonly Value[], attrs: Attrs): Value[] {
    this.use(inputs);
    const outputs =
      op instanceof ControlFlow
        ? op.outputSpecs(attrs).map((spec) => this.tracer.parameter(spec as ValueSpec))
        : dispatch(op, inputs, attrs);
    this.log.add({ op, inputs, outputs, attrs, device: activity.device === this.device ? undefined : activity.device });
    return outputs;
  }

  /** Who will differentiate the program is not known yet. */
  tracks(value: Value): boolean {
    return canHaveGradient(value);
  }
}

export interface Captured {
  /** The caller releases it. */
  readonly program: Shared<Program>;
  /** What the program's inputs after its parameters stand for. */
  readonly captures: AnyTensor[];
}

/** Reads of variables that nothing in the program changes. They are done once, outside, where tapes see them. */
function steadyReads({ log, outside }: Recorder): Instruction[] {
  const isRead = ({ op }: Instruction): boolean => op.name === 'ReadVariableOp';
  const touching = log.instructions.filter(
    (instruction) => !isRead(instruction) && (instruction.op.def.stateful || instruction.op instanceof ControlFlow),
  );
  const changed = new Set(touching.flatMap(({ inputs }) => inputs.map((input) => input.variable)));
  return log.instructions.filter(
    (read) => isRead(read) && outside.has(read.inputs[0]) && !changed.has(read.inputs[0].variable),
  );
}

/** Call it in a scope. */
export function capture(specs: readonly Described[], fn: (parameters: AnyTensor[]) => readonly AnyTensor[]): Captured {
  const tracer = new Tracer(true);
  const recorder = new Recorder(tracer);
  const { log, outside } = recorder;
  try {
    const parameters = specs.map(({ dtype, shape }) => tracer.parameter({ dtype, shape } as ValueSpec));
    log.define(parameters);
    const standIns = parameters.map((parameter) => new Tensor(parameter));
    const results = tracer.run(() => withLayer(recorder, () => scope(() => fn(standIns)))).map(({ value }) => value);
    recorder.use(results);
    const reads = new Set(steadyReads(recorder));
    const instructions = log.instructions.filter((instruction) => !reads.has(instruction));
    const used = new Set([...results, ...instructions.flatMap(({ inputs }) => inputs)]);
    const needed = [...outside].filter((value) => used.has(value));
    const inputs = [...parameters, ...needed, ...[...reads].map(({ outputs }) => outputs[0])];
    const captures = [...needed.map(wrap), ...[...reads].map((read) => apply(read.op, read.inputs, read.attrs))];
    return { program: new Shared({ inputs, instructions, results }, () => log.release()), captures };
  } catch (error) {
    log.release();
    throw error;
  } finally {
    releaseAll([...outside]);
    tracer.close();
  }
}
