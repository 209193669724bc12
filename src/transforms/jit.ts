import { encodeAttr, type EncodedAttrs } from '../backend/attrs.js';
import { shapeOfHandle } from '../backend/handles.js';
import { Kernel } from '../backend/kernel.js';
import { checkChoice, checkFunction, checkOptions } from '../base/options.js';
import { activity } from '../core/activity.js';
import { scope } from '../core/claim.js';
import { tie } from '../core/collector.js';
import { isBare } from '../core/dispatch.js';
import { noteSettings, settingsUnchanged, type SettingsRead } from '../core/setting.js';
import { Tensor, type AnyTensor } from '../core/tensor.js';
import { ConcreteValue } from '../core/value.js';
import { callKey } from './call-key.js';
import { trace, type Rebuild, type Trace } from './trace.js';

/** The options of {@link jit}. */
export interface JitOptions {
  /** How to compile. */
  compiler?: 'auto' | 'graph' | 'xla';
}

/** A function made by {@link jit}. */
export interface Jitted<Args extends unknown[], Result> {
  (...args: Args): Result;
  /** Frees its traces. */
  dispose(): void;
}

/** Compiles a function. */
export function jit<Args extends unknown[], Result>(
  f: (...args: Args) => Result,
  options: JitOptions = {},
): Jitted<Args, Result> {
  checkFunction('jit', f);
  checkOptions('jit', options, ['compiler']);
  const { compiler = 'graph' } = options;
  checkChoice('jit', 'compiler', compiler, ['auto', 'graph', 'xla']);
  const cache = new Map<string, { traced: Trace; rebuild: Rebuild; kernel: Kernel; settings: SettingsRead }>();
  const call = (...args: Args): Result => {
    if (!isBare()) return scope(() => f(...args));
    const tensors: AnyTensor[] = [];
    const key = callKey(args, tensors);
    let entry = cache.get(key);
    if (!entry || !settingsUnchanged(entry.settings)) {
      const settings: SettingsRead = new Map();
      const [traced, rebuild] = noteSettings(settings, () => trace(f, args));
      traced.main.register();
      const attrs: EncodedAttrs = compiler === 'xla' ? [['_XlaMustCompile', encodeAttr('jit', '', 'bool', true)]] : [];
      cache.set(
        key,
        (entry = {
          traced,
          rebuild,
          settings,
          kernel: new Kernel(traced.main.name, attrs, traced.results.length, activity.device, 'jit'),
        }),
      );
    }
    const { traced, kernel, rebuild } = entry;
    const handles = kernel.run([
      ...tensors.map((x) => x.value.concrete('jit')),
      ...(traced.captures as ConcreteValue[]),
    ]);
    return rebuild(
      handles.map(
        (handle, index) => new Tensor(new ConcreteValue(handle, traced.results[index].dtype, shapeOfHandle(handle))),
      ),
    ) as Result;
  };
  const dispose = (): void => {
    cache.forEach(({ traced, kernel }) => (kernel.delete(), traced.release()));
    cache.clear();
  };
  void tie;
  return Object.assign(call, { dispose });
}
