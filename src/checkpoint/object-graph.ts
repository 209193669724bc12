/** The entry by which Python matches a checkpoint's tensors to objects: a graph whose edges are the keys of a tree. */
import { schema } from '../backend/protobuf.js';
import type { Path } from '../base/tree.js';

export const GRAPH_KEY = '_CHECKPOINTABLE_OBJECT_GRAPH';
const VALUE = 'VARIABLE_VALUE';
const SUFFIX = `/.ATTRIBUTES/${VALUE}`;

const messages = schema(`
  message Graph {
    message Edge { int32 node_id = 1; string local_name = 2; }
    message Attribute { string name = 1; string checkpoint_key = 3; }
    message Node { repeated Edge children = 1; repeated Attribute attributes = 2; }
    repeated Node nodes = 1;
  }
`);

interface NodeMessage {
  children: { node_id?: number; local_name?: string }[];
  attributes: { name?: string; checkpoint_key?: string }[];
}

/** The name that Python gives to the variable at a path. */
export function keyOf(path: Path): string {
  return path.map((name) => name.replaceAll('.', '..').replaceAll('/', '.S')).join('/') + SUFFIX;
}

/** The path in a key, for messages. */
export function readableKey(key: string): string {
  if (!key.endsWith(SUFFIX)) return key;
  return key.slice(0, -SUFFIX.length).replace(/\.[.S]/g, (escape) => (escape === '..' ? '.' : '/'));
}

/** The graph for tensors that each have one or more paths. A tensor's key is that of its first path. */
export function encodeGraph(tensors: readonly (readonly Path[])[]): Uint8Array {
  const nodes: { edges: Map<string, number>; key?: string }[] = [{ edges: new Map() }];
  const nodeAt = (path: Path): number =>
    path.reduce((parent, name) => {
      const { edges } = nodes[parent];
      if (!edges.has(name)) edges.set(name, nodes.push({ edges: new Map() }) - 1);
      return edges.get(name) as number;
    }, 0);
  for (const [first, ...others] of tensors) {
    const id = nodeAt(first);
    nodes[id].key = keyOf(first);
    for (const path of others) nodes[nodeAt(path.slice(0, -1))].edges.set(path.at(-1) as string, id);
  }
  return messages.encode('Graph', {
    nodes: nodes.map(({ edges, key }) => ({
      children: [...edges].map(([local_name, node_id]) => ({ local_name, node_id })),
      attributes: key ? [{ name: VALUE, checkpoint_key: key }] : [],
    })),
  });
}

export class ObjectGraph {
  private readonly nodes: NodeMessage[];
  private readonly edges: Map<string, number>[];

  constructor(bytes: Uint8Array) {
    this.nodes = messages.decode<{ nodes: NodeMessage[] }>('Graph', bytes).nodes;
    this.edges = this.nodes.map(
      ({ children }) => new Map(children.map(({ local_name = '', node_id = 0 }) => [local_name, node_id])),
    );
  }

  /** The key of the variable that a path leads to. */
  keyAt(path: Path): string | undefined {
    const id = path.reduce((parent, name) => this.edges[parent]?.get(name) ?? -1, 0);
    return this.nodes[id]?.attributes.find(({ name }) => name === VALUE)?.checkpoint_key;
  }
}
