import { ALIAS } from '../../ops/identity.js';
import { raw } from '../../ops/raw.js';
import { passThrough, type AnyRule } from '../rule.js';

export const identityRules: AnyRule[] = [
  passThrough({ opName: ALIAS.name }, 'input'),
  passThrough(raw.Identity, 'input'),
  // The gradient of a variable's handle is that of its value.
  passThrough(raw.ReadVariableOp, 'resource'),
];
