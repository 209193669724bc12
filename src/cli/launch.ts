import { Command, InvalidArgumentError } from 'commander';
import type { LaunchOptions } from './launch/job.js';

const between =
  (least: number, most: number) =>
  (text: string): number => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`);
  };

async function run(script: string, args: string[], options: LaunchOptions): Promise<void> {
  const { launch } = await import('./launch/job.js');
  process.exitCode = await launch(script, args, options);
}

/** `tapeflow launch` */
export const launchCommand = new Command('launch')
  .description('run a script as several workers, in a private network with no way in or out')
  .requiredOption('--workers <count>', 'how many processes to start', between(1, 256))
  .option('--restarts <count>', 'how often to start them all again after one fails', between(0, 1_000_000), 0)
  .option('--open-ports', "use this machine's network, where ANYONE who reaches a worker's port can run code as you")
  .argument('<script>', 'a program that calls distribute.init()')
  .argument('[args...]', 'its arguments')
  .passThroughOptions()
  .action(run);
