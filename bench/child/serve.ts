/**
 * A contestant's side of the benchmark; peers/serve.py is its twin.
 *
 * Started with a workload's name, its folder and a mode, it prints a line of JSON after the first step and another with
 * the first losses. Then it answers each number of seconds that it reads with a timed window of that length.
 */
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { readData, type WorkloadData } from './data.js';
import { peakResidentBytes, runWindow } from './measure.js';

/** Does one step and reads its result, so that a lazy library has to do the work. */
export type Step = () => number;

/** How to set up each workload, by name. */
export type Setups = Readonly<Record<string, (data: WorkloadData, mode: string) => Step>>;

const CHECKED_STEPS = 3;

const send = (message: object): void => console.log(JSON.stringify(message));

/** Waits for spinning or compiling threads to rest, since they would slow the next contestant. */
async function settle(): Promise<void> {
  for (let attempt = 0; attempt < 500; attempt++) {
    const before = process.cpuUsage();
    await sleep(10);
    const { user, system } = process.cpuUsage(before);
    if (user + system < 2000) return;
  }
}

export async function serve(version: string, setups: Setups): Promise<void> {
  const [workload, folder, mode] = process.argv.slice(2);
  const step = setups[workload](readData(folder), mode);
  const losses = [step()];
  send({ version });
  while (losses.length < CHECKED_STEPS) losses.push(step());
  await settle();
  send({ losses });
  for await (const line of createInterface({ input: process.stdin })) {
    const window = runWindow(step, Number(line));
    await settle();
    send({ ...window, peakBytes: peakResidentBytes() });
  }
}
