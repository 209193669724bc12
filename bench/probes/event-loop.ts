/** How long a timer waits while `cnn` trains, with plain calls of the jitted step and with `step.async`. */
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { jit, type Tensor } from 'tapeflow';
import { runWindow } from '../child/measure.js';
import type { Target } from '../child/target.js';
import { convnet, floats, integers } from '../tapeflow/models.js';
import { classifierUpdate } from '../tapeflow/steps.js';
import { dataOf } from '../workloads.js';

async function delaysDuring(name: string, step: () => Tensor | Promise<Tensor>): Promise<Target[]> {
  const delays = monitorEventLoopDelay({ resolution: 1 });
  delays.enable();
  for (const end = performance.now() + 1500; performance.now() < end; await nextTurn()) (await step()).item();
  delays.disable();
  return [50, 99].map((percentile) => ({
    name: `Event loop delay, ${name}: ${percentile}th percentile`,
    value: delays.percentile(percentile) / 1e9,
    unit: 'seconds',
  }));
}

export async function probe(): Promise<Target[]> {
  const { params, inputs } = dataOf('cnn');
  const [step, images, labels] = [jit(classifierUpdate(convnet, params)), floats(inputs[0]), integers(inputs[1])];
  runWindow(() => step(images, labels).item(), 2);
  return [
    ...(await delaysDuring('step()', () => step(images, labels))),
    ...(await delaysDuring('step.async()', () => step.async(images, labels))),
  ];
}
