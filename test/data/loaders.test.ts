import fc from 'fast-check';
import { arange, collect, data, jit, memory, scope, tensor, zeros } from 'tapeflow';
import { describe, expect, test } from 'vitest';

const numbers = (count) => Array.from({ length: count }, (_, index) => index);
async function* stream(count) {
  for (const id of numbers(count)) yield { id };
}
const KINDS = {
  columns: (count, options) => new data.Loader({ id: arange(count) }, options),
  examples: (count, options) =>
    new data.Loader(
      numbers(count).map((id) => ({ id })),
      options,
    ),
  stream: (count, options) => new data.StreamLoader(() => stream(count), { ...options, bufferSize: 7 }),
};
async function epoch(loader, limit = Infinity): Promise<number[][]> {
  const batches = [];
  for await (const { id } of loader) if (batches.push(id.toArray()) === limit) break;
  return batches;
}
const settings = { seed: 1, numRuns: 15 };

describe.each(Object.entries(KINDS))('%s', (_, make) => {
  test('keeps the order unless asked, and the short batch unless asked', async () => {
    expect(await epoch(make(5, { batchSize: 2 }))).toEqual([[0, 1], [2, 3], [4]]);
    expect(await epoch(make(5, { batchSize: 2, dropRemainder: true }))).toEqual([
      [0, 1],
      [2, 3],
    ]);
    expect(await epoch(make(0, { batchSize: 2 }))).toEqual([]);
  });

  test('shuffles by seed and epoch, and gives each example once', async () => {
    const [loader, twin, other] = [1, 1, 2].map((seed) => make(30, { batchSize: 4, seed }));
    const [first, second] = [await epoch(loader), await epoch(loader)];
    expect(await epoch(twin)).toEqual(first);
    expect(await epoch(other)).not.toEqual(first);
    expect(second).not.toEqual(first);
    expect(second.flat().sort((a, b) => a - b)).toEqual(numbers(30));
    expect(loader.epoch).toBe(2);
  });

  test('resumes from its position alone', async () => {
    const law = async (count, batchSize, cut) => {
      const [whole, broken] = [0, 1].map(() => make(count, { batchSize, seed: 5 }));
      const wanted = [await epoch(whole), await epoch(whole), await epoch(whole)];
      const before = [await epoch(broken), await epoch(broken, 1 + (cut % wanted[1].length))];
      const resumed = make(count, { batchSize, seed: 99 });
      resumed.position.assign(broken.position);
      expect([before[0], [...before[1], ...(await epoch(resumed))], await epoch(resumed)]).toEqual(wanted);
      expect(Object.keys(resumed)).toEqual(['position']);
    };
    await fc.assert(
      fc.asyncProperty(fc.integer({ min: 1, max: 20 }), fc.integer({ min: 1, max: 6 }), fc.nat(), law),
      settings,
    );
  });

  test("the workers' batches together are a lone worker's", async () => {
    const law = async (count, size, each) => {
      const options = { batchSize: size * each, seed: 3 };
      const parts = await Promise.all(
        numbers(size).map((rank) => epoch(make(count, { ...options, shard: { rank, size } }))),
      );
      expect(parts[0].map((_, index) => parts.flatMap((part) => part[index]))).toEqual(
        await epoch(make(count, options)),
      );
    };
    const small = fc.integer({ min: 1, max: 4 });
    await fc.assert(fc.asyncProperty(fc.nat(20), small, small, law), settings);
  });

  test.each([
    {},
    { batchSize: 0 },
    { batchSize: 2, seed: 0.5 },
    { batchSize: 2, shard: { rank: 2, size: 2 } },
    { batchSize: 3, shard: { rank: 0, size: 2 } },
    { batchSize: 1, drop: true },
  ])('refuses %j', (options) => expect(() => make(3, options)).toThrow(/Loader: /));
});

test('examples may be tuples and records of tensors, typed arrays and scalars', () => {
  const example = (n) =>
    [{ x: tensor([n, n]), name: `n${n}`, pixels: Uint8Array.of(n, 7), grid: [[n], [0]] }, BigInt(n)] as const;
  const [[{ x, name, pixels, grid }, label]] = new data.Loader([example(1), example(2)], { batchSize: 2 });
  expect([x, name, pixels, grid, label].map((part) => [part.dtype, part.toArray()])).toEqual([
    [
      'float32',
      [
        [1, 1],
        [2, 2],
      ],
    ],
    ['string', ['n1', 'n2']],
    [
      'uint8',
      [
        [1, 7],
        [2, 7],
      ],
    ],
    [
      'float32',
      [
        [[1], [0]],
        [[2], [0]],
      ],
    ],
    ['int64', [1n, 2n]],
  ]);
});

test('columns may be arrays, and outlive the scope that made them', () => {
  const loader = scope(
    () => new data.Loader({ a: Int32Array.of(1, 2, 3), b: { c: [[1], [2], [3]] }, d: arange(3) }, { batchSize: 2 }),
  );
  const batches = [...loader].map(({ a, b, d }) => [a.dtype, b.c.toArray(), d.toArray()]);
  expect(batches).toEqual([
    ['int32', [[1], [2]], [0, 1]],
    ['int32', [[3]], [2]],
  ]);
  expect(loader.length).toBe(2);
  collect();
  const before = memory().tensors;
  scope(() => void [...loader]);
  expect(memory().tensors).toBe(before);
});

test('data that cannot be batched is named', async () => {
  const options = { batchSize: 2 };
  expect(() => new data.Loader({ x: zeros([3]), y: zeros([4]) }, options)).toThrow(/x: float32\[3\], y: float32\[4\]/);
  expect(() => new data.Loader(stream(2), options)).toThrow(/StreamLoader/);
  expect(() => [...new data.Loader([{ x: [1] }, { x: [1, 2] }], options)]).toThrow(/at x: .*ragged/);
  expect(() => [...new data.Loader([{ x: 1 }, { y: 1 }], options)]).toThrow(/keys x/);
  const loader = new data.Loader(zeros([2]), options);
  expect(jit(() => [...loader])).toThrow(/inside jit/);
  const once = new data.StreamLoader(stream(3), options);
  await epoch(once);
  await expect(epoch(once)).rejects.toThrow(/used up/);
});

test('an example that holds itself is refused', async () => {
  const list = [];
  list.push(list);
  const batches = new data.StreamLoader([{ list }], { batchSize: 1 })[Symbol.asyncIterator]();
  await expect(batches.next()).rejects.toThrow(/nested more than 100 levels/);
});
