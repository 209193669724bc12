import { inspect } from 'node:util';
import { ArgumentError } from './errors.js';
import { isInstance } from './tree.js';

/** A short rendering of any value, for a message. */
export function show(value: unknown): string {
  const text = inspect(value, { depth: 1, maxArrayLength: 6, maxStringLength: 40, breakLength: Infinity });
  // Tensors and layers print themselves on several lines.
  return text.replace(/\n\s*/g, ' ');
}

/** Refuses anything but an object with known keys, since a misspelt option would otherwise be ignored. */
export function checkOptions(subject: string, options: unknown, known: readonly string[]): void {
  if (typeof options !== 'object' || options === null || Array.isArray(options)) refuseOptions(subject, options, known);
  for (const name in options) {
    if (known.includes(name)) continue;
    // The fields of a tensor or a layer in the wrong place are no misspelt options.
    if (isInstance(options)) refuseOptions(subject, options, known);
    throw new ArgumentError(subject, `there is no option "${name}"; the options are ${known.join(', ')}`);
  }
}

function refuseOptions(subject: string, options: unknown, known: readonly string[]): never {
  throw new ArgumentError(subject, `expected options such as { ${known.join(', ')} }, but got ${show(options)}`);
}

/** Refuses an argument that another library takes in this place, and that JavaScript would silently drop. */
export function checkNoMore(subject: string, extra: unknown, advice: string): void {
  if (extra !== undefined) throw new ArgumentError(subject, `${show(extra)} is one argument too many; ${advice}`);
}

export function checkChoice(subject: string, name: string, value: unknown, choices: readonly unknown[]): void {
  if (!choices.includes(value)) {
    throw new ArgumentError(subject, `${name} must be one of ${choices.map(show).join(', ')}, not ${show(value)}`);
  }
}

export function checkInteger(subject: string, name: string, value: unknown, least: number): void {
  if (!Number.isSafeInteger(value) || (value as number) < least) {
    throw new ArgumentError(subject, `${name} must be a whole number from ${least} up, not ${show(value)}`);
  }
}

/** Checks that a number is finite and within bounds: `min` and `max` are allowed, `below` is not. */
export function checkNumber(
  subject: string,
  name: string,
  value: unknown,
  { min = -Infinity, max = Infinity, below = Infinity }: { min?: number; max?: number; below?: number } = {},
): void {
  if (typeof value === 'number' && Number.isFinite(value) && value >= min && value <= max && value < below) return;
  const bounds = [
    min > -Infinity && `at least ${min}`,
    max < Infinity && `at most ${max}`,
    below < Infinity && `below ${below}`,
  ].filter(Boolean);
  throw new ArgumentError(subject, `${name} must be ${['a finite number', ...bounds].join(', ')}, not ${show(value)}`);
}

export function checkFunction(subject: string, fn: unknown): void {
  if (typeof fn !== 'function') throw new ArgumentError(subject, `expected a function, but got ${show(fn)}`);
}

/** Scopes and tapes end when their callback returns, so work after an `await` would silently escape them. */
export function checkSynchronous<T>(subject: string, result: T): T {
  if (result instanceof Promise) {
    // The rest of the callback may now fail; the error below is the one to see.
    result.catch(() => undefined);
    throw new ArgumentError(subject, 'the function returned a promise, but must be synchronous; await outside of it');
  }
  return result;
}
