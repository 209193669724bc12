/** The one table of guards against calls that would abort the process, or give garbage with no error. */
import { CHOICES } from './choices.js';
import { CONVOLUTIONS } from './convolutions.js';
import { ELEMENTWISE } from './elementwise.js';
import { FILES } from './files.js';
import { IMAGES } from './images.js';
import { MATRICES } from './matrices.js';
import { POOLS } from './pools.js';
import type { Precondition, Preconditions } from './precondition.js';
import { RANDOM } from './random.js';
import { SCATTER } from './scatter.js';
import { SEQUENCES } from './sequences.js';
import { SHAPES } from './shapes.js';
import { SPARSE } from './sparse.js';
import { SPECTRAL } from './spectral.js';
import { VARIABLES } from './variables.js';

const TOPICS: readonly Preconditions[] = [
  CHOICES,
  CONVOLUTIONS,
  ELEMENTWISE,
  FILES,
  IMAGES,
  MATRICES,
  POOLS,
  RANDOM,
  SCATTER,
  SEQUENCES,
  SHAPES,
  SPARSE,
  SPECTRAL,
  VARIABLES,
];

const table = new Map<string, Precondition>();
for (const [names, precondition] of TOPICS.flatMap((topic) => Object.entries(topic))) {
  for (const name of names.split(/\s+/)) {
    if (table.has(name)) throw new Error(`${name} has two preconditions`);
    table.set(name, precondition);
  }
}

export const PRECONDITIONS: ReadonlyMap<string, Precondition> = table;
