/** What a call of a jitted function must have in common with an earlier one to share its trace. */
import { fullDeviceName } from '../../backend/engine.js';
import { ArgumentError } from '../../base/errors.js';
import { foldTree, formatPath, isInstance, type Path } from '../../base/tree.js';
import { activity } from '../../core/activity.js';
import { hasSeveralDevices } from '../../core/devices.js';
import { Tensor, type AnyTensor } from '../../core/tensor.js';
import { Variable } from '../../ops/variable.js';

const identities = new WeakMap<object, number>();
const symbols = new Map<symbol, number>();
let identityCount = 0;

function identityOf(thing: object | symbol): string {
  const known = (typeof thing === 'symbol' ? symbols : identities) as Map<object | symbol, number>;
  if (!known.has(thing)) known.set(thing, identityCount++);
  return `#${known.get(thing)}`;
}

function keyOfLeaf(node: unknown, path: Path, tensors: AnyTensor[]): string {
  if (node instanceof Variable) return identityOf(node.value.variable as object);
  if (node instanceof Tensor) {
    tensors.push(node);
    return `${node.dtype}[${node.shape.join()}]${hasSeveralDevices() ? node.device : ''}`;
  }
  if (ArrayBuffer.isView(node)) {
    throw new ArgumentError(
      'jit',
      `argument ${formatPath(path)} is a typed array, whose contents would freeze into the trace; wrap it in tensor()`,
    );
  }
  if (typeof node === 'function' || typeof node === 'symbol') return identityOf(node);
  if (typeof node === 'string') return JSON.stringify(node);
  return Object.is(node, -0) ? '-0' : `${String(node)}${typeof node === 'bigint' ? 'n' : ''}`;
}

function keyOfContainer(node: object, children: [string, unknown][], keys: string[]): string {
  if (Array.isArray(node)) return `[${keys.join()}]`;
  const entries = children.map(([name], index) => `${JSON.stringify(name)}:${keys[index]}`).join();
  if (node instanceof Map) return `Map{${entries}}`;
  if (!isInstance(node)) return `{${entries}}`;
  // An instance with no visible tensors or variables, such as a Date, may hide anything.
  const opaque = !/#|\w\[/.test(entries);
  return `${opaque ? identityOf(node) : identityOf(Object.getPrototypeOf(node) as object)}{${entries}}`;
}

/** The key of a call. The arguments' tensors are added to `tensors`, in the order in which a trace takes them. */
export function callKey(args: readonly unknown[], tensors: AnyTensor[]): string {
  // The full name, since a trace from before this process joined a cluster names devices that are gone.
  let key = fullDeviceName(activity.device ?? '');
  for (let index = 0; index < args.length; index++) {
    const leaf = (node: unknown, path: Path): string => keyOfLeaf(node, [String(index), ...path], tensors);
    const arg = args[index];
    key += `${arg instanceof Tensor ? keyOfLeaf(arg, [], tensors) : foldTree(arg, { leaf, container: keyOfContainer })};`;
  }
  return key;
}
