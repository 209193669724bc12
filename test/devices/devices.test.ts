import {
  Adam,
  GradientTape,
  IndexedSlices,
  MovingAverage,
  Rng,
  arange,
  cond,
  configure,
  devices,
  gather,
  grad,
  jit,
  jvp,
  recompute,
  scan,
  tensor,
  variable,
  vjp,
  vmap,
  withDevice,
  zeros,
  scope,
  type Tensor,
} from 'tapeflow';
import { describe, expect, test } from 'vitest';
import { activity } from '../../src/core/activity.js';
import { expectClose, expectError, expectNoLeak } from '../support/checks.js';

configure({ cpuDevices: 3, gpuMemoryGrowth: true, gpuMemoryFraction: 0.5 });

const on = (device: string, data: number[]) => withDevice(device, () => tensor(data));

describe('placement', () => {
  test('withDevice places what is made in it, nests, and ends on an error', () => {
    expect(devices().slice(0, 3)).toEqual(['CPU:0', 'CPU:1', 'CPU:2']);
    const outside = tensor([1]);
    const made = withDevice('CPU:1', () => [
      tensor([1]),
      tensor([true]),
      tensor([1], { dtype: 'float16' }),
      zeros([2]),
      arange(3),
      new Rng(0).normal([2]),
      outside.add(1),
      variable([1]),
      withDevice('CPU:2', () => outside.neg()),
    ]);
    expect(made.map((x) => x.device)).toEqual([...Array(8).fill('CPU:1'), 'CPU:2']);
    expect(() => withDevice('CPU:1', () => zeros([-1]))).toThrow();
    expect(outside.add(1).device).toBe(outside.device);
  });

  test('to copies all but strings, which stay on the host, and ops mix devices', () => {
    for (const x of [
      tensor([1, 2]),
      tensor([1n]),
      tensor([1], { dtype: 'int32' }),
      tensor([true]),
      variable([3]),
    ] as Tensor<any>[]) {
      expect([x.to('CPU:2').device, x.to('CPU:2').toArray()]).toEqual(['CPU:2', x.toArray()]);
    }
    expect(
      on('CPU:1', [1])
        .add(on('CPU:2', [2]))
        .toArray(),
    ).toEqual([3]);
    expect([tensor('a').to('CPU:2').device, tensor('a').to('CPU:2').item()]).toEqual(['CPU:0', 'a']);
    expectNoLeak(() => on('CPU:1', [1]).to('CPU:2'));
  });

  test('a variable stays where it was made, whoever writes it', () => {
    const variables = [
      variable([1, 2], { device: 'CPU:1' }),
      variable(on('CPU:2', [1, 2])),
      variable(on('CPU:0', [1, 2])),
    ];
    for (const device of ['CPU:0', 'CPU:1', 'CPU:2']) {
      for (const v of variables) withDevice(device, () => v.assign(v.mul(2)).assignAdd(1).scatterAdd([0], 1));
    }
    expect(variables.map((v) => [v.device, v.read().device, v.toArray()])).toEqual(
      ['CPU:1', 'CPU:2', 'CPU:0'].map((device) => [device, device, [22, 23]]),
    );
  });

  test.for([
    ['CPU:7', /only CPU:0, CPU:1, CPU:2.*cpuDevices: 8/],
    ['GPU:99', /install --cuda|CUDA_VISIBLE_DEVICES/],
    ['TPU:0', /no plugin/],
    ['cuda', /a kind in capitals and a number/],
    [1, /there is no device 1/],
  ] as [string, RegExp][])('the missing device %s is explained', ([device, message]) => {
    expectError(() => withDevice(device, () => 0), 'ARGUMENT', message);
    expectError(() => tensor(1).to(device), 'ARGUMENT', message);
    expectError(() => variable(1, { device }), 'ARGUMENT', message);
  });

  test('bad callbacks and settings are refused', () => {
    expectError(() => withDevice('CPU:1', async () => 0), 'ARGUMENT', /promise/);
    for (const gpuMemoryFraction of [0, 2, NaN])
      expectError(() => configure({ gpuMemoryFraction }), 'ARGUMENT', /above 0/);
  });
});

describe.each([
  ['eagerly', (f: any) => f],
  ['under jit', (f: any) => jit(f)],
])('gradients %s', (_, compile) => {
  const spread = (x: Tensor) => withDevice('CPU:2', () => x.to('CPU:0').square().mul(x)).sum();

  test('of any order flow through copies, and return to the device of their source', () => {
    const second = grad((x: Tensor) => grad(spread)(x).sum());
    const [first, again] = [compile(grad(spread)), compile(second)];
    for (const device of ['CPU:1', 'CPU:0', 'CPU:2']) {
      const results = [first(on(device, [1, 2])), again(on(device, [1, 2]))];
      expectClose(results, [3, 12, 6, 12]);
      expect(results.map((result) => result.device)).toEqual([device, device]);
    }
  });

  test('that are sparse or zero do too', () => {
    const [table, unused] = [variable([[1], [2], [3]], { device: 'CPU:1' }), variable([1], { device: 'CPU:2' })];
    const [rows, zero] = compile(() => {
      const tape = new GradientTape();
      const loss = tape.record(() => gather(table.to('CPU:2'), [2, 2]).sum());
      return tape.gradient(loss, [table, unused], { unconnected: 'zero' });
    })();
    expect(rows).toBeInstanceOf(IndexedSlices);
    expect([rows.values.device, zero.device]).toEqual(['CPU:1', 'CPU:2']);
    expectClose(rows, [0, 0, 2]);
    expect(compile(grad((_x: Tensor) => tensor(1)))(on('CPU:1', [1])).device).toBe('CPU:1');
  });

  test('train a model that is split over devices', () => {
    const run = (first: string, second: string) => {
      const params = { a: variable([1, 2], { device: first }), b: variable([3, 4], { device: second }) };
      const [optimizer, average] = [new Adam(params, { learningRate: 0.1 }), new MovingAverage(params)];
      const step = compile(() => {
        const tape = new GradientTape();
        const loss = tape.record(() =>
          withDevice(second, () =>
            withDevice(first, () => params.a.sin())
              .mul(params.b)
              .sum(),
          ),
        );
        optimizer.step(tape.gradient(loss, params));
        average.update();
      });
      for (let count = 0; count < 5; count++) step();
      expect(
        Object.values(optimizer.slots.b)
          .filter((slot) => slot.rank === 1)
          .map((slot) => slot.device),
      ).toEqual([second, second]);
      return params;
    };
    expectClose(run('CPU:1', 'CPU:2'), run('CPU:0', 'CPU:0'));
  });

  test('and the other transforms keep a copy on its device', () => {
    const copy = (x: Tensor) => x.square().to('CPU:2');
    const results = compile((x: Tensor) => [jvp(copy, x, x)[1], recompute(copy)(x), vmap(copy)(x)])(tensor([1, 2]));
    expect(results.map((result: Tensor) => result.device)).toEqual(['CPU:2', 'CPU:2', 'CPU:2']);
    expectClose(results, [2, 8, 1, 4, 1, 4]);
    const looped = (x: Tensor) => scan((carry: Tensor, row: Tensor) => [carry.add(copy(row)), row], tensor(0), x)[0];
    const branched = (x: Tensor) =>
      cond(
        x.sum().greater(0),
        () => copy(x).sum(),
        () => x.sum(),
      );
    for (const f of [looped, branched]) expectClose(compile(grad(f))(on('CPU:1', [1, 2])), [2, 4]);
  });
});

test("an op's backward function runs where the op did", () => {
  const [, pullback] = scope(() => vjp((x: Tensor) => withDevice('CPU:2', () => x.sin()), on('CPU:1', [0])));
  const seed = tensor([1]);
  const seen: Record<string, string | undefined> = {};
  activity.observer = (op, _inputs, _attrs, run) => {
    const outputs = run();
    seen[op.name] = outputs[0].device;
    return outputs;
  };
  try {
    expect([pullback(seed).device, seen.Cos]).toEqual(['CPU:1', 'CPU:2']);
  } finally {
    activity.observer = undefined;
  }
});

test('jit traces once for each device', () => {
  const double = jit((x: Tensor) => x.mul(2));
  const x = tensor([1]);
  const order = ['CPU:1', 'CPU:2', 'CPU:1'];
  expect(order.map((device) => withDevice(device, () => double(x)).device)).toEqual(order);
  expect(double.report().traces).toBe(2);
});

test('jit does not try XLA, which has one device, on a function that uses two', () => {
  const f = jit((x: Tensor) => x.to('CPU:1').neg());
  f(tensor([1]));
  expect(f.report()).toMatchObject({
    compiler: 'graph',
    settled: true,
    reason: expect.stringMatching(/another device/),
  });
});
