import { expect, test } from 'vitest';
import { BUILT_IN_RULES } from '../../src/gradients/rules/index.js';
import { loadRecords } from './topics.js';

const recorded = (await loadRecords()).map(({ op }) => op);
const ruled = BUILT_IN_RULES.map(({ opName }) => opName);
const repeatsIn = (names) => names.filter((name, index) => names.indexOf(name) < index);

test('every rule has a case record', () => {
  expect(ruled.filter((op) => !recorded.includes(op)).join(' ')).toBe('');
});

test('every case record has a rule', () => {
  expect(recorded.filter((op) => !ruled.includes(op)).join(' ')).toBe('');
});

test('an op has one rule, and records in one topic', () => {
  expect([...repeatsIn(ruled), ...repeatsIn(recorded)]).toEqual([]);
});
