// Makes each mistake in each way, and prints a line for each.
import { scope } from 'tapeflow';
import { MISTAKES, WAYS } from './mistakes.js';

for (const [name, check] of Object.entries(MISTAKES)) {
  for (const [way, run] of Object.entries(WAYS)) {
    try {
      scope(() => check(run));
      console.log(`${name}: ${way}: as expected`);
    } catch (error) {
      console.log(`${name}: ${way}: ${String(error).replaceAll('\n', ' ')}`);
    }
  }
}
