/** What an error message shows of an operand. */
export interface Described {
  readonly dtype: string;
  readonly shape: readonly number[];
}

/** Operands to list in a message, by name or by position. */
export type Operands = Readonly<Record<string, Described>> | readonly Described[];

/** Writes a dtype and shape as `float32[2, 3]`. */
export function describe({ dtype, shape }: Described): string {
  return `${dtype}[${shape.map((size) => (size < 0 ? '?' : size)).join(', ')}]`;
}

function compose(subject: string, problem: string, operands: Operands = []): string {
  const listed = Object.entries(operands).map(([name, operand]) =>
    Array.isArray(operands) ? describe(operand) : `${name}: ${describe(operand)}`,
  );
  return `${subject}: ${problem}${listed.length > 0 ? ` (${listed.join(', ')})` : ''}`;
}

/** The base of every error that tapeflow throws. */
export class TapeflowError extends Error {
  /** Names the kind of fault. Unlike the message, it is the same in every release. */
  readonly code: string;

  constructor(code: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.name = new.target.name;
    this.code = code;
  }
}

/** An argument has a value that the function cannot take. Code `ARGUMENT`. */
export class ArgumentError extends TapeflowError {
  constructor(subject: string, problem: string, operands?: Operands) {
    super('ARGUMENT', compose(subject, problem, operands));
  }
}

/** The operands' shapes do not fit the op or each other. Code `SHAPE`. */
export class ShapeError extends TapeflowError {
  constructor(subject: string, problem: string, operands?: Operands) {
    super('SHAPE', compose(subject, problem, operands));
  }
}

/** The operands' dtypes do not fit the op or each other. Code `DTYPE`. */
export class DTypeError extends TapeflowError {
  constructor(subject: string, problem: string, operands?: Operands) {
    super('DTYPE', compose(subject, problem, operands));
  }
}

/** A gradient cannot be computed, or a rule gave one that cannot be right. Code `GRADIENT`. */
export class GradientError extends TapeflowError {
  constructor(subject: string, problem: string, operands?: Operands) {
    super('GRADIENT', compose(subject, problem, operands));
  }
}

/** Something was done under `jit` or `vmap` that they cannot follow. Code `TRACE`. */
export class TraceError extends TapeflowError {
  constructor(subject: string, problem: string, operands?: Operands) {
    super('TRACE', compose(subject, problem, operands));
  }
}

/** Something was used after it was freed. Code `DISPOSED`. */
export class DisposedError extends TapeflowError {
  constructor(subject: string, problem: string, operands?: Operands) {
    super('DISPOSED', compose(subject, problem, operands));
  }
}

/** A file is missing, damaged, too large or not in the format expected. Code `FILE`. */
export class FileError extends TapeflowError {
  constructor(path: string, problem: string, options?: ErrorOptions) {
    super('FILE', compose(path, problem), options);
  }
}

/** The engine refused a call. The code is its status, such as `INVALID_ARGUMENT` or `RESOURCE_EXHAUSTED`. */
export class EngineError extends TapeflowError {
  constructor(status: string, subject: string, problem: string, operands?: Operands) {
    super(status, compose(subject, problem, operands));
  }
}
