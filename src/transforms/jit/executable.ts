/** A trace, registered with the engine and ready to call. It refers to nothing of the user's, so the collector may hold it. */
import { encodeAttr, type EncodedAttrs } from '../../backend/attrs.js';
import type { Pointer } from '../../backend/drivers/driver.js';
import { grapplerConfig } from '../../backend/grappler.js';
import { shapeOfHandle } from '../../backend/handles.js';
import { Kernel } from '../../backend/kernel.js';
import { runSerially } from '../../backend/parallelism.js';
import { EngineError } from '../../base/errors.js';
import { isKnown } from '../../base/shapes.js';
import { activity } from '../../core/activity.js';
import { hasSeveralDevices } from '../../core/devices.js';
import { ConcreteValue, type Value } from '../../core/value.js';
import { Chooser, type Compiler } from './chooser.js';
import type { Trace } from './trace.js';
import type { Survey } from './survey.js';

const SMALL_TENSOR = 8192;

function callAttrs(compiler: Compiler, serial: boolean): EncodedAttrs {
  if (compiler === 'xla') return [['_XlaMustCompile', encodeAttr('jit', 'compiler', 'bool', true)]];
  const strings = { executor_type: serial && 'SINGLE_THREADED_EXECUTOR', config_proto: grapplerConfig() };
  return Object.entries(strings).flatMap(([name, value]) =>
    value ? [[name, encodeAttr('jit', name, 'string', value)] as const] : [],
  );
}

export class Executable {
  readonly chooser: Chooser;
  private readonly kernels: Partial<Record<Compiler, Kernel>> = {};
  private readonly device = activity.device;
  /** Whether it is so small that handing its ops to other threads would cost more than it saves. */
  private readonly serial: boolean;
  private holders = 1;

  constructor(
    readonly trace: Trace,
    private readonly survey: Survey,
    requested: Compiler | 'auto',
  ) {
    survey.settle([...trace.parameters, ...trace.captures]);
    this.chooser = new Chooser(requested, survey.nodeCount, survey.obstacle);
    this.serial = survey.largest <= SMALL_TENSOR && survey.touchesVariablesOnly && !hasSeveralDevices();
    for (const callee of [...trace.callees, trace.main]) callee.register();
  }

  /** `inputs` are the arguments' values followed by the trace's captures. */
  run(inputs: readonly ConcreteValue[]): Value[] {
    const compiler = this.compilerFor(inputs);
    runSerially(this.serial);
    const start = this.chooser.isSettled ? 0 : performance.now();
    try {
      return this.adopt(this.kernel(compiler).run(inputs), compiler, start);
    } catch (error) {
      this.giveUpXla(compiler, error);
      return this.run(inputs);
    }
  }

  /** The same on another thread. No other call of this may be under way. */
  async runAsync(inputs: readonly ConcreteValue[]): Promise<Value[]> {
    const compiler = this.compilerFor(inputs);
    const start = performance.now();
    try {
      return this.adopt(await this.kernel(compiler).runAsync(inputs), compiler, start);
    } catch (error) {
      this.giveUpXla(compiler, error);
      return this.runAsync(inputs);
    }
  }

  retain(): void {
    this.holders++;
  }

  release(): void {
    if (--this.holders > 0) return;
    for (const kernel of Object.values(this.kernels)) kernel.delete();
    this.chooser.discard();
    this.trace.release();
  }

  /** A call with an index out of range goes to the graph, whose kernels report it. */
  private compilerFor(inputs: readonly Value[]): Compiler {
    return this.chooser.next() === 'xla' && this.survey.allows(inputs) ? 'xla' : 'graph';
  }

  private kernel(compiler: Compiler): Kernel {
    const { main, results } = this.trace;
    return (this.kernels[compiler] ??= new Kernel(
      main.name,
      // The serial executor blocks a thread for each If that it is in, and hangs when the pool has no more.
      callAttrs(compiler, this.serial && !this.survey.branches),
      results.length,
      this.device,
      'jit',
    ));
  }

  private adopt(handles: readonly Pointer[], compiler: Compiler, start: number): Value[] {
    if (!this.chooser.isSettled) this.chooser.record(compiler, performance.now() - start);
    return this.trace.results.map(
      ({ dtype, shape }, index) =>
        new ConcreteValue(handles[index], dtype, isKnown(shape) ? shape : shapeOfHandle(handles[index])),
    );
  }

  /** Throws the error on, unless it is XLA refusing a function that it was only trying. */
  private giveUpXla(compiler: Compiler, error: unknown): void {
    if (compiler !== 'xla' || !(error instanceof EngineError)) throw error;
    const [, op] = /No registered '(\w+)' OpKernel for XLA/.exec(error.message) ?? [];
    const what = op === '_Arg' ? 'the dtype of an argument' : op;
    const reason = `XLA cannot compile ${what ?? `it: ${error.message.split('\n')[0].slice(0, 200)}`}`;
    if (this.chooser.isXlaUnproven) return this.chooser.settle('graph', reason);
    throw op ? new EngineError(error.code, 'jit', `${reason}; use the compiler 'auto' or 'graph'`) : error;
  }
}
