#!/usr/bin/env node
// Each command imports what it needs inside its action, so that the others start quickly.
import { Command } from 'commander';
import { TapeflowError } from '../base/errors.js';
import { doctorCommand } from './doctor.js';
import { inspectCommand } from './inspect.js';
import { installCommand } from './install.js';
import { launchCommand } from './launch.js';
import { version } from './version.js';

const program = new Command('tapeflow').version(version).enablePositionalOptions();
program.addCommand(installCommand);
program.addCommand(doctorCommand);
program.addCommand(inspectCommand);
program.addCommand(launchCommand);

try {
  await program.parseAsync();
} catch (error) {
  // Our errors and the system's (a full disk, no permission) say enough. Any other is a bug, and keeps its stack.
  if (!(error instanceof TapeflowError || (error instanceof Error && 'syscall' in error))) throw error;
  program.error(`tapeflow: ${error.message}`);
}
