import type { AnyRule } from '../rule.js';
import { arithmeticRules } from './arithmetic.js';
import { convolutionRules } from './convolution.js';
import { elementaryRules } from './elementary.js';
import { gatherRules } from './gather.js';
import { identityRules } from './identity.js';
import { lossRules } from './losses.js';
import { matmulRules } from './matmul.js';
import { reduceRules } from './reduce.js';
import { shapeRules } from './shape.js';

export const BUILT_IN_RULES: readonly AnyRule[] = [
  ...arithmeticRules,
  ...convolutionRules,
  ...elementaryRules,
  ...gatherRules,
  ...identityRules,
  ...lossRules,
  ...matmulRules,
  ...reduceRules,
  ...shapeRules,
];
