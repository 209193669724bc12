/** Clocks and gauges for the process that they run in. */
import { readFileSync } from 'node:fs';

/** Some steps in a row, and the time that they took. */
export interface Window {
  readonly steps: number;
  readonly seconds: number;
}

/** Runs `step` at least once, and until `limit` seconds have passed. */
export function runWindow(step: () => unknown, limit: number): Window {
  const start = performance.now();
  for (let steps = 1; ; steps++) {
    step();
    const seconds = (performance.now() - start) / 1000;
    if (seconds >= limit) return { steps, seconds };
  }
}

export function secondsOf(work: () => unknown): number {
  return runWindow(work, 0).seconds;
}

export const perStep = ({ steps, seconds }: Window): number => seconds / steps;

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** The median seconds a call of each function, timed in turns after a warm-up. */
export function timeInTurns(steps: readonly (() => unknown)[], warmupSeconds = 0.2): number[] {
  for (const step of steps) runWindow(step, warmupSeconds);
  const rounds = Array.from({ length: 7 }, () => steps.map((step) => perStep(runWindow(step, 0.05))));
  return steps.map((_, i) => median(rounds.map((round) => round[i])));
}

/** The most memory that this process has had resident. */
export function peakResidentBytes(): number {
  // On Linux, maxRSS starts at the parent's size.
  if (process.platform !== 'linux') return process.resourceUsage().maxRSS * 1024;
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))![1]) * 1024;
}
