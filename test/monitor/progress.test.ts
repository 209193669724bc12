import { ProgressBar, tensor } from 'tapeflow';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function run(isTTY, steps, options = {}) {
  let text = '';
  const stream = { isTTY, columns: 100, write: (chunk) => (text += chunk) } as any;
  const bar = new ProgressBar(10, { label: '{epoch} 1', stream, ...options });
  for (let step = 1; step <= steps; step++) {
    vi.advanceTimersByTime(2000);
    bar.tick({ loss: tensor(1 / step) });
  }
  return text;
}

test('off a terminal it writes a plain line every few seconds', () => {
  expect(run(false, 10).split('\n')).toEqual([
    '{epoch} 1  0/10',
    '{epoch} 1  3/10  loss 0.3333  0.5/s  14s left',
    '{epoch} 1  6/10  loss 0.1667  0.5/s  8s left',
    '{epoch} 1  9/10  loss 0.1111  0.5/s  2s left',
    '{epoch} 1  10/10  loss 0.1000  0.5/s  in 20s',
    '',
  ]);
});

test('on a terminal it redraws one line, and a resumed run counts only its own steps', () => {
  const text = run(true, 6, { start: 4 });
  expect(text).toContain(`${'█'.repeat(10)}${'░'.repeat(10)}  5/10  loss 1  0.5/s  10s left`);
  expect(text.split('\n')).toHaveLength(2);
});

test('a bar that is abandoned leaves no timer to keep the process alive', () => {
  run(true, 3);
  expect(vi.getTimerCount()).toBe(0);
});

test('a stream or a label of another type is refused', () => {
  expect(() => new ProgressBar(3, { stream: 'log.txt' as any })).toThrow(/must be a writable stream/);
  expect(() => new ProgressBar(3, { label: {} as any })).toThrow(/label must be a string/);
});
