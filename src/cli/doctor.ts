import { Command } from 'commander';
import { version } from './version.js';

async function run(): Promise<void> {
  const { diagnose } = await import('../install/diagnose.js');
  const { facts, fault, hint } = await diagnose();
  const node = `${process.versions.node} on ${process.platform}-${process.arch}`;
  for (const [name, value] of Object.entries({ tapeflow: version, node, ...facts })) {
    console.log(`${name.padEnd(15)}${value}`);
  }
  if (hint) console.log(`\nHint: ${hint}`);
  console.log(fault ? `\nFault: ${fault}` : '\nNo faults found.');
  if (fault) process.exitCode = 1;
}

/** `tapeflow doctor` */
export const doctorCommand = new Command('doctor')
  .description('test the engine, and say what to do about each fault')
  .action(run);
