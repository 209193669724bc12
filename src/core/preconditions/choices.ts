/** Ops that pick elements, by their order or by chance. */
import { isFloat } from '../../base/dtypes.js';
import { isEmpty, needRank } from './checks.js';
import type { Preconditions } from './precondition.js';

export const CHOICES: Preconditions = {
  // From a row with no finite logit, the kernel draws a class past the last.
  'Multinomial StatelessMultinomial'(inputs, attrs, op) {
    needRank(op, inputs, 0, 2);
    if (!isFloat(inputs[0].dtype) || isEmpty(inputs[0])) return;
    return (steps) => {
      const largest = steps.one('Max', [inputs[0], steps.constant(1)]);
      steps.all('CheckNumerics', [largest], { message: `the largest logit in each row of ${op.name} must be finite` });
      return steps.all(op, inputs, attrs);
    };
  },
};
