/** `npm run sweep`: makes mistaken calls in child processes, and prints each that did not end in an answer or an error. */
import { Option, program } from 'commander';
import { EXAMPLES } from './examples.js';
import { sweepFunctions, sweepOps, type Report } from './sweep.js';
import { validCalls } from './valid-calls.js';

const { seed, calls, only, part } = program
  .option('--seed <text>', 'decides every call', '5')
  .option('--calls <count>', 'for each op, and for each example of a function', Number, 80)
  .option('--only <pattern>', 'sweep the ops and functions whose names match', (text) => new RegExp(text))
  .addOption(new Option('--part <part>', 'sweep only one part').choices(['ops', 'functions']))
  .parse()
  .opts();

const plan = { seed, calls, only, onFault: console.log };

function conclude(subject: string, names: string[], { counts, faults }: Report): void {
  console.log(`${new Set(names.filter((name) => only?.test(name) ?? true)).size} ${subject}:`, counts);
  if (faults.length > 0) process.exitCode = 1;
}

if (part !== 'functions') {
  const valid = await validCalls();
  conclude('ops', Object.keys(valid), await sweepOps(valid, plan));
}
if (part !== 'ops')
  conclude(
    'functions',
    EXAMPLES.map(({ name }) => name),
    await sweepFunctions(plan),
  );
