/** One worker of `probes/workers.ts`. It trains `cnn` on its share of a batch, and prints the seconds of a step. */
import { Adam, GradientTape, concat, configure, distribute, jit, split, variable, type Tensor } from 'tapeflow';
import { convnet, crossEntropy, floats, integers } from '../tapeflow/models.js';
import { dataOf } from '../workloads.js';
import { ADAM } from './data.js';
import { median, secondsOf } from './measure.js';

const [WARMUP_STEPS, TIMED_STEPS] = [20, 40];

configure({ threads: 1 });
const group = distribute.init();
const { params: weights, inputs } = dataOf('cnn');
const copies = Number(process.argv[2]) / inputs[1].shape[0];
const shareOf = <D extends 'float32' | 'int32'>(x: Tensor<D>): Tensor<D> =>
  split(concat(Array<Tensor<D>>(copies).fill(x)), group.size)[group.rank];
const [images, labels] = [shareOf(floats(inputs[0])), shareOf(integers(inputs[1]))];

const params = weights.map((array) => variable(floats(array)));
const optimizer = new distribute.SyncOptimizer(new Adam(params, ADAM), group);
const step = jit(
  () => {
    const tape = new GradientTape();
    const loss = tape.record(() => crossEntropy(convnet(params, images), labels));
    optimizer.step(tape.gradient(loss, params));
    return loss;
  },
  { compiler: 'graph' },
);

// Workers must take equally many steps, so they count them and do not watch the clock.
const times = Array.from({ length: WARMUP_STEPS + TIMED_STEPS }, () => secondsOf(() => step().item()));
if (group.rank === 0) console.log(median(times.slice(WARMUP_STEPS)));
