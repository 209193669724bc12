import { add, collect, jit, metrics, tensor } from 'tapeflow';
import { expect, test } from 'vitest';
import { expectError } from '../support/checks.js';

const figure = (name) => Number(new RegExp(`^${name} (.*)$`, 'm').exec(metrics.prometheus())[1]);

test('a counter keeps a total for each set of labels, however many labels there are', () => {
  const seen = metrics.counter('seen_total', { labels: ['split', 'fold', 'kind'] });
  seen.add(3, { split: 'train', fold: 1, kind: 'a' });
  seen.add(2 ** 40, { kind: 'a', fold: 1, split: 'train' });
  seen.add(1, { split: 'test', fold: 1, kind: 'a' });
  expect(seen.value({ split: 'train', fold: 1, kind: 'a' })).toBe(2 ** 40 + 3);
  expect(seen.value({ split: 'test', fold: 1, kind: 'a' })).toBe(1);
  expect(metrics.counter('seen_total', { labels: ['split', 'fold', 'kind'] })).toBe(seen);
});

test('a gauge holds any number exactly', () => {
  const loss = metrics.gauge('loss');
  expect(loss.value()).toBe(0);
  for (const [value, text] of [
    [0.1 + 0.2, '0.30000000000000004'],
    [NaN, 'NaN'],
    [Infinity, '+Inf'],
    [-Infinity, '-Inf'],
  ]) {
    loss.set(value);
    expect(loss.value()).toBe(value);
    expect(metrics.prometheus()).toContain(`\nloss ${text}\n`);
  }
});

test('a sampler counts a value on a limit within that limit', () => {
  const seconds = metrics.sampler('seconds', { help: 'Time\\step.\nMore', first: 0.1, growth: 3, buckets: 3 });
  for (const value of [-1, 0.1, 0.3, 0.31, 0.9, 5]) seconds.add(value);
  expect(seconds.value()).toMatchObject({ count: 6, sum: expect.closeTo(5.61, 12) });
  expect(metrics.prometheus()).toContain(String.raw`# HELP seconds Time\\step.\nMore
# TYPE seconds histogram
seconds_bucket{le="0.1"} 2
seconds_bucket{le="0.3"} 3
seconds_bucket{le="0.9"} 5
seconds_bucket{le="+Inf"} 6
seconds_sum ${seconds.value().sum}
seconds_count 6`);
});

test('label values stay text', () => {
  const odd = metrics.counter('odd_total', { labels: ['name'] });
  odd.add(1, { name: 'a"} 9\n\\' });
  odd.add(2, { name: 'x\0a' });
  expect(odd.value({ name: 'x\0b' })).toBe(0);
  expect(metrics.prometheus()).toContain(String.raw`odd_total{name="a\"} 9\n\\"} 1`);
});

test("the library's figures follow what it does", () => {
  const x = tensor([1, 2]);
  const twice = jit((x) => add(x, x));
  collect();
  const names = ['ops_total', 'jit_traces_total', 'jit_cache_hits_total', 'sweeps_total', 'live_tensors', 'live_bytes'];
  const before = names.map((name) => figure(`tapeflow_${name}`));
  const kept = [add(x, x), twice(x), twice(x), twice(x)];
  collect();
  expect(names.map((name, index) => figure(`tapeflow_${name}`) - before[index])).toEqual([4, 1, 2, 1, 4, 32]);
  expect(kept[3].toArray()).toEqual([2, 4]);
});

test.each([
  [() => metrics.sampler('s', { growth: 1 }), /growth/],
  [() => metrics.sampler('s', { first: 0 }), /first/],
  [() => metrics.sampler('s', { buckets: 0 }), /buckets/],
  [() => metrics.sampler('s', { growth: 1e100 }), /last limit/],
  [() => metrics.sampler('s').add(NaN), /finite/],
  [() => metrics.sampler('s').add(Number.MAX_VALUE), /below/],
  [() => metrics.counter('c').add(-1), /from 0 up/],
  [() => metrics.counter('c').add(1, { split: 'a' }), /split/],
  [() => metrics.counter('d', { labels: ['split'] }).add(1), /the label split needs/],
  [() => metrics.counter('e', { labels: ['a', 'a'] }), /distinct/],
  [() => metrics.counter('with space'), /a name has/],
  [() => metrics.counter('tapeflow_ops_total'), /the library's/],
  [() => [metrics.counter('f'), metrics.gauge('f')], /another kind/],
  [() => metrics.gauge('g').set('1'), /must be a number/],
])('a mistake is refused: %s', (mistake, message) => expectError(mistake, 'ARGUMENT', message));

test('label values are limited, since the engine never frees them', () => {
  const ids = metrics.counter('ids_total', { labels: ['id'] });
  for (let id = 0; id < 10_000; id++) ids.add(1, { id });
  expectError(() => ids.add(1, { id: 'more' }), 'ARGUMENT', /limit of 10000/);
});
