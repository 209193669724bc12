/** The address of something in the engine. User-space addresses fit a double, and numbers are cheapest to pass. */
export type Pointer = number;

/** The C struct `TF_Output`: one output of a graph node. */
export interface GraphOutput {
  readonly operation: Pointer;
  readonly index: number;
}

/** The C types that signatures use, with their JavaScript forms. `bytes` is JavaScript memory, lent for one call. */
export interface CTypes {
  void: void;
  uchar: number;
  int: number;
  int64: number;
  size: number;
  float: number;
  double: number;
  pointer: Pointer;
  bytes: ArrayBufferView | null;
  string: string;
  output: GraphOutput;
}

export type CType = keyof CTypes;

/** A C function. */
export interface Bound {
  (...args: unknown[]): unknown;
  /** Runs it on another thread; the last argument is a Node callback. */
  async(...args: unknown[]): void;
}

/** Binds one function of a loaded library. */
export type Binder = (symbol: string, result: CType, parameters: readonly CType[]) => Bound;

/** Loads a shared library so that it prefers its own dependencies' symbols to Node's. */
export type Driver = (path: string) => Binder;
