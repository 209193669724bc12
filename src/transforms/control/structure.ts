import { ArgumentError, describe } from '../../base/errors.js';
import { show } from '../../base/options.js';
import { foldTree, formatPath, locate, mapLeaves, nodeAt, type Path } from '../../base/tree.js';
import { Tensor, isTensor, type AnyTensor } from '../../core/tensor.js';

/** What each leaf of a tree is, by its path. */
function outline(tree: unknown): Map<string, string> {
  const leaves = new Map<string, string>();
  foldTree<void>(tree, {
    leaf: (node, path) => void leaves.set(formatPath(path), node instanceof Tensor ? describe(node) : show(node)),
    container: () => undefined,
  });
  return leaves;
}

/** The structure, dtypes and shapes of a tree, which every step of a loop or side of a branch must repeat. */
export class Structure {
  readonly paths: readonly Path[];
  private readonly leaves: Map<string, string>;

  constructor(private readonly tree: unknown) {
    this.paths = locate(tree, isTensor).map(({ path }) => path);
    this.leaves = outline(tree);
  }

  /** The tensors of a tree of this structure, in this one's order. `names` say what the two trees are. */
  flatten(tree: unknown, subject: string, names: readonly [string, string]): AnyTensor[] {
    const given = outline(tree);
    for (const path of [...this.leaves.keys(), ...given.keys()]) {
      if (this.leaves.get(path) === given.get(path)) continue;
      const [expected = 'nothing', found = 'nothing'] = [this.leaves.get(path), given.get(path)];
      throw new ArgumentError(subject, `at ${path}, ${names[0]} has ${expected}, but ${names[1]} has ${found}`);
    }
    return this.paths.map((path) => nodeAt(tree, path) as AnyTensor);
  }

  fill(tensors: readonly AnyTensor[]): unknown {
    let next = 0;
    return mapLeaves(this.tree, () => tensors[next++]);
  }
}
