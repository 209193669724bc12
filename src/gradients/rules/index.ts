import type { AnyRule } from '../rule.js';
import { arithmeticRules } from './arithmetic.js';
import { biasRules } from './bias.js';
import { convolutionRules } from './convolution.js';
import { elementaryRules } from './elementary.js';
import { gatherRules } from './gather.js';
import { identityRules } from './identity.js';
import { lossRules } from './losses.js';
import { matmulRules } from './matmul.js';
import { poolingRules } from './pooling.js';
import { reduceRules } from './reduce.js';
import { shapeRules } from './shape.js';
import { softmaxRules } from './softmax.js';

export const BUILT_IN_RULES: readonly AnyRule[] = [
  ...arithmeticRules,
  ...biasRules,
  ...convolutionRules,
  ...elementaryRules,
  ...gatherRules,
  ...identityRules,
  ...lossRules,
  ...matmulRules,
  ...poolingRules,
  ...reduceRules,
  ...shapeRules,
  ...softmaxRules,
];
