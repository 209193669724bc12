// Saves one step after another until it is killed, and prints each step whose save has returned.
import { writeSync } from 'node:fs';
import { checkpoint } from 'tapeflow';
import { stateAt } from './state.js';

const [directory, first] = process.argv.slice(2);
for (let step = Number(first); ; step++) {
  await checkpoint.save(directory, stateAt(step), { keep: 2 });
  writeSync(1, `${step}\n`);
}
