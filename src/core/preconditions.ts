import type { Attrs } from '../backend/attrs.js';
import type { Op } from './op.js';
import type { Value } from './value.js';

/** Throws on a call that the engine would abort on, or answer with garbage. Inputs may be symbolic. */
export type Precondition = (inputs: readonly Value[], attrs: Attrs, op: Op) => void;

export const PRECONDITIONS: Readonly<Partial<Record<string, Precondition>>> = {};
