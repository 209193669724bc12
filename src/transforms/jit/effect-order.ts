import type { Pointer } from '../../backend/drivers/driver.js';
import type { Op } from '../../core/op.js';
import type { Value } from '../../core/value.js';

interface Chain {
  lastWrite: Pointer | undefined;
  readsSince: Pointer[];
}

/** ResourceGather is not among them, since it changes how the variable is read: beside another read, it copies it. */
const READS = new Set(['ReadVariableOp', 'ResourceGatherNd', 'VariableShape']);
/** Stands for all state that is not a variable: files, the network, stateful generators. */
const WORLD = {};

/** A graph runs nodes in any order that their inputs allow. This keeps the program's order for each variable. */
export class EffectOrder {
  private readonly chains = new Map<object, Chain>();
  private readonly chainOfRead = new Map<Pointer, Chain>();

  /** Calls `add` with the nodes that the op must wait for. */
  place(op: Op, inputs: readonly Value[], add: (after: Iterable<Pointer>) => Pointer): Pointer {
    const touched = new Set<object>(inputs.flatMap((input) => input.variable ?? []));
    if (touched.size === 0 || op.name === 'While' || op.name === 'If') touched.add(WORLD);
    const chains = [...touched].map((state) => this.chainOf(state));
    const reads = READS.has(op.name);
    const node = add(
      new Set(
        chains.flatMap(({ lastWrite, readsSince }) => [
          ...(lastWrite ? [lastWrite] : []),
          ...(reads ? [] : readsSince),
        ]),
      ),
    );
    for (const chain of chains) {
      if (reads) chain.readsSince.push(node);
      else Object.assign(chain, { lastWrite: node, readsSince: [] });
    }
    if (reads) this.chainOfRead.set(node, chains[0]);
    return node;
  }

  /** If `source` read a variable, has the next write wait for `node` too. A write copies a variable whose read is still in use. */
  extendRead(source: Pointer, node: Pointer): void {
    this.chainOfRead.get(source)?.readsSince.push(node);
  }

  /** The nodes that must run for every write to happen. */
  last(): Pointer[] {
    return [...new Set([...this.chains.values()].flatMap(({ lastWrite }) => lastWrite ?? []))];
  }

  private chainOf(state: object): Chain {
    if (!this.chains.has(state)) this.chains.set(state, { lastWrite: undefined, readsSince: [] });
    return this.chains.get(state) as Chain;
  }
}
