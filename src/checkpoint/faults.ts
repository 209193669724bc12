import { EngineError, FileError, TapeflowError } from '../base/errors.js';

const MOST_LISTED = 20;

/** Runs `action`, and turns what the system, the engine or a parser throws into an error that names the file. */
export async function naming<T>(path: string, problem: string, action: () => T | Promise<T>): Promise<T> {
  try {
    return await action();
  } catch (cause) {
    if (cause instanceof TapeflowError && !(cause instanceof EngineError)) throw cause;
    // The engine's errors end with the operands of an op that the user never called.
    const reason = (cause as Error).message.replace(/ \(string\[\].*\)$/s, '');
    throw new FileError(path, `${problem} (${reason.slice(0, 500)})`, { cause });
  }
}

/** Joins the items of a list for a message, and counts those past the first few. */
export function listed(items: readonly string[]): string {
  const rest = items.length - MOST_LISTED;
  return items.slice(0, MOST_LISTED).join(', ') + (rest > 0 ? `, and ${rest} more` : '');
}
