import { dirname, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isDifferentiable } from '../base/dtypes.js';
import { TapeflowError, describe } from '../base/errors.js';
import { checkFunction, checkSynchronous } from '../base/options.js';
import { activity, callSite, type ForwardCall, type Observer } from '../core/activity.js';
import { readData } from '../core/host.js';
import { ConcreteValue, releaseAll, type Value } from '../core/value.js';
import { beneathBatches } from './batch-layer.js';

const LIBRARY = new URL('..', import.meta.url);
const LIBRARY_FOLDER = dirname(fileURLToPath(new URL('index.js', LIBRARY))) + sep;

/** The innermost frame of a stack that is the user's. */
function userLine(site: Error | undefined): string {
  const isTheirs = (frame: string): boolean =>
    /:\d+:\d+/.test(frame) && ![LIBRARY.href, LIBRARY_FOLDER, 'node:'].some((ours) => frame.includes(ours));
  return site?.stack?.split('\n').slice(1).find(isTheirs)?.trim() ?? 'before detectAnomaly began';
}

/** `NaN` or `an infinity`, if the value has one. */
function anomalyIn(source: Value): string | undefined {
  const value = beneathBatches(source);
  if (!(value instanceof ConcreteValue) || !isDifferentiable(value.dtype)) return undefined;
  const found = (readData(value, 'detectAnomaly') as Float64Array).find((element) => !Number.isFinite(element));
  return found === undefined ? undefined : Number.isNaN(found) ? 'NaN' : 'an infinity';
}

function callOf({ op, inputs }: Pick<ForwardCall, 'op' | 'inputs'>): string {
  return `${op.name}(${inputs.slice(0, 4).map(describe).join(', ')})`;
}

function checkGradient(gradient: Value, call: ForwardCall): void {
  const found = anomalyIn(gradient);
  if (!found) return;
  throw new TapeflowError(
    'ANOMALY',
    `detectAnomaly: the backward pass of ${callOf(call)} gave ${found}. Its forward call was ${userLine(call.site)}`,
  );
}

function checkingOutputs(outer: Observer | undefined): Observer {
  return (op, inputs, attrs, run) => {
    const outputs = outer ? outer(op, inputs, attrs, run) : run();
    // A rule may make an infinity on purpose and mask it, so a backward function is judged by its results alone.
    const found = activity.backwardOf ? undefined : outputs.map(anomalyIn).find(Boolean);
    if (!found) return outputs;
    releaseAll(outputs);
    const cause = inputs.some(anomalyIn) ? ', from an input that was not finite,' : '';
    throw new TapeflowError(
      'ANOMALY',
      `detectAnomaly: ${callOf({ op, inputs })} gave ${found} in the forward pass${cause} ${userLine(callSite())}`,
    );
  };
}

/**
 * Runs `fn`, and throws at the first NaN or infinity, forward or backward, naming the op and the line that called it.
 * It reads every result, and jitted functions run op by op, so it is slow.
 */
export function detectAnomaly<T>(fn: () => T): T {
  checkFunction('detectAnomaly', fn);
  const { observer, checkGradient: outerCheck } = activity;
  Object.assign(activity, { observer: checkingOutputs(observer), checkGradient });
  try {
    return checkSynchronous('detectAnomaly', fn());
  } finally {
    Object.assign(activity, { observer, checkGradient: outerCheck });
  }
}
