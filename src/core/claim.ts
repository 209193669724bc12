/** Who frees a value: the innermost scope, or else the collector. */
import { DisposedError } from '../base/errors.js';
import { checkFunction, checkSynchronous } from '../base/options.js';
import { Leaf, isContainer } from '../base/tree.js';
import { tie, type Tie } from './collector.js';
import type { Value } from './value.js';

/** The claims of all open scopes, outermost first. */
const scoped: Claim[] = [];
let openScopes = 0;
let closings = 0;

/** One claim on a value: the part of a Tensor that has to do with its lifetime. */
export abstract class Claim extends Leaf {
  #value: Value | undefined;
  #tie: Tie | undefined;
  #returnedBy = 0;

  /** @internal Takes over one claim on `value`. */
  constructor(value: Value) {
    super();
    this.#value = value;
    if (openScopes > 0) scoped.push(this);
    else this.#tie = tie(this, value);
  }

  /** @internal Borrowed. */
  get value(): Value {
    return this.#value ?? this.refuseUse();
  }

  /** Whether it has been freed, by `dispose()` or by the end of its scope. */
  get isDisposed(): boolean {
    return this.#value === undefined;
  }

  /** Frees it now. This is never required, and harmless a second time. */
  dispose(): void {
    const value = this.#value;
    if (value === undefined) return;
    this.#value = undefined;
    if (this.#tie) this.#tie.resource = undefined;
    value.release();
  }

  /** The same as `dispose()`, for `using`. */
  [Symbol.dispose](): void {
    this.dispose();
  }

  /** @internal Hands it from its scope to the collector. */
  leaveScopes(): void {
    this.#tie ??= tie(this, this.value);
  }

  /** @internal Moves the claim to another value with the same elements. */
  rebind(value: Value): void {
    const previous = this.value;
    this.#value = value;
    if (this.#tie) this.#tie.resource = value;
    previous.release();
  }

  /** @internal Ends the scope that began at `start`, and passes what `result` holds to the one around it. */
  static closeScope(start: number, result: unknown): void {
    const closing = ++closings;
    if (result instanceof Claim) result.#returnedBy = closing;
    else if (isContainer(result)) for (const claim of claimsIn(result)) claim.#returnedBy = closing;
    let end = start;
    for (let index = start; index < scoped.length; index++) {
      const claim = scoped[index];
      if (claim.#tie !== undefined || claim.#value === undefined) continue;
      if (claim.#returnedBy === closing) scoped[end++] = claim;
      else claim.dispose();
    }
    while (scoped.length > end) scoped.pop();
    if (--openScopes === 0) while (scoped.length > 0) scoped.pop()?.leaveScopes();
  }

  /** @internal Hands the claims made since `mark` to the collector, and returns them for the caller to dispose sooner. */
  static takeFromScope(mark: number): Claim[] {
    const taken = scoped.slice(mark).filter((claim) => claim.#tie === undefined && claim.#value !== undefined);
    for (const claim of taken) claim.leaveScopes();
    return taken;
  }

  private refuseUse(): never {
    const advice = 'return it from the scope that made it, or mark it with keep()';
    throw new DisposedError(this.constructor.name, `it was used after it was freed; unless you disposed it, ${advice}`);
  }
}

/** Unlike a tree walk this takes any object, since a scope may return anything. */
function claimsIn(root: object): Claim[] {
  const claims: Claim[] = [];
  const containers = new Set([root]);
  for (const container of containers) {
    const children =
      container instanceof Map || container instanceof Set ? container.values() : Object.values(container);
    for (const child of children) {
      if (child instanceof Claim) claims.push(child);
      else if (isContainer(child)) containers.add(child);
    }
  }
  return claims;
}

/** For hot paths: opens a scope, which the caller closes in a `finally` with `Claim.closeScope`. */
export function openScope(): number {
  openScopes++;
  return scoped.length;
}

/** The point that the innermost scope has reached, for `Claim.takeFromScope`. */
export function scopeMark(): number {
  return scoped.length;
}

/**
 * Runs `fn`, then frees at once the tensors that it made: all but those in the tree that it returns, those marked
 * with {@link keep}, variables, and what a tape has saved. It is never required; it lowers the peak and saves time.
 */
export function scope<T>(fn: () => T): T {
  checkFunction('scope', fn);
  const start = openScope();
  let result: T | undefined;
  try {
    return (result = checkSynchronous('scope', fn()));
  } finally {
    Claim.closeScope(start, result);
  }
}

/** Lets a tensor, or all in a tree, outlive every scope. They are still freed once unreachable. */
export function keep<T>(tree: T): T {
  for (const claim of claimsIn([tree])) claim.leaveScopes();
  return tree;
}

/** Frees a tensor, or all the tensors and variables in a tree, now. */
export function dispose(tree: unknown): void {
  for (const claim of claimsIn([tree])) claim.dispose();
}
