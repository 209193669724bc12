/** The traces of one jitted function, the least recently used going first. */
import { addPressure, tie } from '../../core/collector.js';
import { noteSettings, settingsUnchanged, type SettingsRead } from '../../core/setting.js';
import type { VariableInfo } from '../../core/value.js';
import type { Compiler } from './chooser.js';
import { Executable } from './executable.js';
import { trace, type Rebuild } from './trace.js';
import { Survey } from './survey.js';

export interface CachedTrace {
  readonly key: string;
  readonly executable: Executable;
  readonly rebuild: Rebuild;
  readonly settings: SettingsRead;
  /** Which of its variables were trainable, since tapes and optimisers in it went by that. */
  readonly trainable: readonly (readonly [VariableInfo, boolean])[];
  lastUse: number;
}

/** Over all jitted functions. */
export const jitCounts = { traces: 0, cacheHits: 0 };

const TRACES_BEFORE_WARNING = 50;
/** Roughly what the engine holds for a compiled function. */
const ENGINE_BYTES = { fixed: 1 << 20, perNode: 16 << 10 };

function isCurrent({ settings, trainable }: CachedTrace): boolean {
  for (const [variable, was] of trainable) if (variable.trainable !== was) return false;
  return settingsUnchanged(settings);
}

/** Made apart from the cache, so that the collector's hold on it does not keep the cache alive. */
function executablesResource(executables: Set<Executable>): { release(): void } {
  return { release: () => executables.forEach((executable) => executable.release()) };
}

export class TraceCache {
  traceCount = 0;
  latest: CachedTrace | undefined;
  private entries: CachedTrace[] = [];
  private readonly executables = new Set<Executable>();
  private uses = 0;

  constructor(
    private readonly f: (...args: never[]) => unknown,
    private readonly compiler: Compiler | 'auto',
    private readonly capacity: number,
  ) {
    tie(this, executablesResource(this.executables));
  }

  get size(): number {
    return this.entries.length;
  }

  /** The trace for a call, made now if there is none. */
  get(key: string, args: readonly unknown[]): CachedTrace {
    let entry = this.entries.find((candidate) => candidate.key === key && isCurrent(candidate));
    if (entry) jitCounts.cacheHits++;
    entry ??= this.add(key, args);
    entry.lastUse = ++this.uses;
    return (this.latest = entry);
  }

  clear(): void {
    for (const entry of this.entries) this.evict(entry);
    this.latest = undefined;
  }

  private add(key: string, args: readonly unknown[]): CachedTrace {
    const settings: SettingsRead = new Map();
    const survey = new Survey();
    const options = { listener: survey.listener, forXla: this.compiler === 'xla' };
    const [traced, rebuild] = noteSettings(settings, () => trace(this.f, args, options));
    const executable = new Executable(traced, survey, this.compiler);
    const trainable = traced.captures.flatMap(({ variable }) =>
      variable ? [[variable, variable.trainable] as const] : [],
    );
    if (this.entries.length >= this.capacity)
      this.evict(this.entries.reduce((a, b) => (a.lastUse < b.lastUse ? a : b)));
    const entry = { key, executable, rebuild, settings, trainable, lastUse: 0 };
    this.entries.push(entry);
    this.executables.add(executable);
    addPressure(ENGINE_BYTES.fixed + ENGINE_BYTES.perNode * survey.nodeCount);
    jitCounts.traces++;
    if (++this.traceCount === TRACES_BEFORE_WARNING) {
      const advice = 'Pass numbers that change as tensors, and keep shapes fixed';
      process.emitWarning(`jit has traced ${this.f.name || 'a function'} ${this.traceCount} times. ${advice}`, {
        code: 'TAPEFLOW_RETRACE',
      });
    }
    return entry;
  }

  private evict(entry: CachedTrace): void {
    this.entries = this.entries.filter((other) => other !== entry);
    this.executables.delete(entry.executable);
    entry.executable.release();
  }
}
