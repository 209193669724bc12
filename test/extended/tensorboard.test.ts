import { execFileSync } from 'node:child_process';
import { SummaryWriter, arange, data, jit, tensor, variable } from 'tapeflow';
import { expect, test } from 'vitest';
import { condaInterpreter } from '../../tools/conda-env.js';
import { inTemporaryFolder } from '../support/child.js';

const READER = `
import json, sys
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
run = EventAccumulator(sys.argv[1]).Reload()
histogram = run.Histograms('weights')[0].histogram_value
print(json.dumps({
    'loss': [[event.step, event.value] for event in run.Scalars('train/loss')],
    'histogram': [histogram.num, histogram.min, histogram.max, histogram.sum],
    'png': list(run.Images(run.Tags()['images'][0])[0].encoded_image_string),
}))`;

test("TensorBoard's reader reads scalars, histograms and images", { timeout: 900_000 }, async () => {
  const python = await condaInterpreter('tensorflow');
  await inTemporaryFolder(async (folder) => {
    const writer = new SummaryWriter(folder);
    const step = variable(tensor(0, { dtype: 'int32' }));
    const log = jit((loss) => {
      step.assignAdd(1);
      writer.scalar('train/loss', loss, step);
    });
    for (const loss of [2, 1, 0.5]) log(tensor(loss));
    writer.histogram('weights', arange(0, 100), 0);
    writer.image(
      'sample',
      tensor([
        [0, 0.5],
        [0.2, 7],
      ]),
      0,
    );

    const read = JSON.parse(execFileSync(python, ['-c', READER, folder], { encoding: 'utf8', stdio: 'pipe' }));
    expect(read.loss).toEqual([
      [1, 2],
      [2, 1],
      [3, 0.5],
    ]);
    expect(read.histogram).toEqual([100, 0, 99, 4950]);
    expect([...(await data.readImage(Uint8Array.from(read.png))).data()]).toEqual([0, 128, 51, 255]);
  });
});
