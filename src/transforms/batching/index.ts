import { ruleFor } from '../../gradients/registry.js';
import { convolutionBatching } from './convolution.js';
import { einsumBatching } from './einsum.js';
import { batchSameShape, elementwiseBatching } from './elementwise.js';
import { imageBatching } from './image.js';
import { indexingBatching } from './indexing.js';
import { matmulBatching } from './matmul.js';
import { matrixBatching } from './matrices.js';
import { networkBatching } from './network.js';
import { reduceBatching } from './reduce.js';
import type { BatchFunction } from './rule.js';
import { segmentBatching } from './segments.js';
import { shapeBatching } from './shape.js';
import { slicingBatching } from './slicing.js';
import { sparseBatching } from './sparse.js';

const BATCH_RULES = new Map([
  ...elementwiseBatching,
  ...reduceBatching,
  ...segmentBatching,
  ...shapeBatching,
  ...slicingBatching,
  ...indexingBatching,
  ...einsumBatching,
  ...convolutionBatching,
  ...networkBatching,
  ...imageBatching,
  ...sparseBatching,
  ...matmulBatching,
  ...matrixBatching,
]);

export function batchRuleFor(opName: string): BatchFunction | undefined {
  return BATCH_RULES.get(opName) ?? (ruleFor(opName)?.kind === 'elementwise' ? batchSameShape : undefined);
}
