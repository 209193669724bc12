// Makes the gradient of each input of each op 0.1% wrong in turn, and fails unless the laws catch every one.
// Op names as arguments limit it to those.
import { parseArgs } from 'node:util';
import { LAWS } from '../test/property/laws/index.js';
import { MUTANTS, ZEROS, mutate, type Mutant } from '../test/property/mutants.js';
import { loadRecords } from '../test/property/topics.js';

const FACTOR = 1.001;

const recordsOf = new Map((await loadRecords()).map(({ op, records }) => [op, records]));
const { positionals: ops } = parseArgs({ allowPositionals: true });
const unknown = ops.filter((op) => !recordsOf.has(op));
if (unknown.length > 0) throw new Error(`There is no case record for ${unknown.join(', ')}`);
const isChosen = ({ rule }: Mutant): boolean => ops.length === 0 || ops.includes(rule.opName);

/** What the law of the first order objects to, if anything. */
function objection(mutant: Mutant, factor: number): string | undefined {
  using _ = mutate(mutant, factor);
  try {
    LAWS.first(recordsOf.get(mutant.rule.opName) ?? [], { shrinks: false });
    return undefined;
  } catch (error) {
    return (error as Error).message;
  }
}

const sound = new Set<string>();

/** A failure counts only if it is a wrong number, and if the same cases pass with a factor of 1. */
function whyUncaught(mutant: Mutant): string | undefined {
  const baseline = sound.has(mutant.rule.opName) ? undefined : objection(mutant, 1);
  if (baseline) return `the law fails with no mutation: ${baseline}`;
  sound.add(mutant.rule.opName);
  const found = objection(mutant, FACTOR);
  if (!found) return 'it survived';
  return /but finite differences give -?\d/.test(found) ? undefined : `it failed for another cause: ${found}`;
}

const mutants = MUTANTS.filter(isChosen);
let caught = 0;
for (const mutant of mutants) {
  const reason = whyUncaught(mutant);
  if (reason) console.error(`${mutant.rule.opName}, gradient of ${mutant.input}: ${reason}`);
  else caught++;
}
console.log(
  `${caught} of ${mutants.length} mutants caught; ${ZEROS.filter(isChosen).length} more are identically zero`,
);
if (caught < mutants.length) process.exitCode = 1;
