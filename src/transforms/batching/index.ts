import { ruleFor } from '../../gradients/registry.js';
import { batchSameShape, elementwiseBatching } from './elementwise.js';
import { matmulBatching } from './matmul.js';
import { matrixBatching } from './matrices.js';
import type { BatchFunction } from './rule.js';

const BATCH_RULES = new Map([...elementwiseBatching, ...matmulBatching, ...matrixBatching]);

export function batchRuleFor(opName: string): BatchFunction | undefined {
  return BATCH_RULES.get(opName) ?? (ruleFor(opName)?.kind === 'elementwise' ? batchSameShape : undefined);
}
