// Tests are named `FAMILY OP ID`, so `-t '^linalg '` picks a family, `-t ' Cholesky '` an op and `-t edge/` the hard points.
import { describe, test } from 'vitest';
import { readCases, replay } from './replay.js';

const cases = [...readCases('ops'), ...readCases('edges')];

describe.each([...new Set(cases.map(({ family }) => family))])('%s', (name) => {
  for (const reference of cases.filter(({ family }) => family === name)) {
    test(`${reference.op} ${reference.id}`, () => replay(reference));
  }
});
