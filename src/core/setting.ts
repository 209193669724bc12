/** The settings that a trace read, each with what it held then. Null marks one that the traced code set itself. */
export type SettingsRead = Map<Setting<unknown>, { readonly held: unknown } | null>;

let reads: SettingsRead | undefined;

/**
 * JavaScript state that changes which ops a function runs, such as training mode.
 * A jitted function that read it traces again when it has changed.
 */
export class Setting<T> {
  #held: T;

  constructor(initial: T) {
    this.#held = initial;
  }

  get(): T {
    if (reads && !reads.has(this)) reads.set(this, { held: this.#held });
    return this.#held;
  }

  set(held: T): void {
    if (reads && !reads.has(this)) reads.set(this, null);
    this.#held = held;
  }
}

/** Runs `fn`, noting in `into` the settings that it depends on. */
export function noteSettings<T>(into: SettingsRead, fn: () => T): T {
  const previous = reads;
  reads = into;
  try {
    return fn();
  } finally {
    reads = previous;
  }
}

export function settingsUnchanged(read: SettingsRead): boolean {
  for (const [setting, seen] of read) if (seen && !Object.is(setting.get(), seen.held)) return false;
  return true;
}
