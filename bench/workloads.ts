/** The workloads: what each one is, and the weights and data from which every contestant starts it. */
import type { RawArray, WorkloadData } from './child/data.js';

export interface Workload {
  readonly name: string;
  readonly description: string;
  /** Whether a step updates weights. */
  readonly trains: boolean;
  readonly make: (draw: Draws) => WorkloadData;
}

/** Seeded arrays, so that every run times the same numbers. */
class Draws {
  private state = 123_456_789;

  /** Lehmer's generator, in (0, 1). */
  private next(): number {
    this.state = (this.state * 48271) % 2147483647;
    return this.state / 2147483647;
  }

  uniform(shape: number[], min = 0, max = 1): RawArray {
    return { shape, values: new Float32Array(sizeOf(shape)).map(() => min + (max - min) * this.next()) };
  }

  integers(shape: number[], limit: number): RawArray {
    return { shape, values: new Int32Array(sizeOf(shape)).map(() => limit * this.next()) };
  }

  /** Variance 1 / fan-in, where the last axis is the output's. */
  weights(...shape: number[]): RawArray {
    const bound = Math.sqrt(3 / sizeOf(shape.slice(0, -1)));
    return this.uniform(shape, -bound, bound);
  }
}

const sizeOf = (shape: number[]): number => shape.reduce((a, b) => a * b, 1);
const filled = (size: number, value: number): RawArray => ({
  shape: [size],
  values: new Float32Array(size).fill(value),
});
const layer = (draw: Draws, ...shape: number[]): RawArray[] => [draw.weights(...shape), filled(shape.at(-1)!, 0)];

function perceptron(draw: Draws, sizes: number[], batch: number): WorkloadData {
  return {
    params: sizes.slice(1).flatMap((size, i) => layer(draw, sizes[i], size)),
    inputs: [draw.uniform([batch, sizes[0]]), draw.integers([batch], 10)],
  };
}

/** The parameters are tokens, positions, twelve arrays for each block, a last norm and the output matrix. */
function transformer(draw: Draws): WorkloadData {
  const [vocabulary, width, length, batch] = [256, 128, 64, 16];
  const norm = (): RawArray[] => [filled(width, 1), filled(width, 0)];
  const block = (): RawArray[] => [
    ...norm(),
    ...['query', 'key', 'value', 'output'].map(() => draw.weights(width, width)),
    ...norm(),
    ...layer(draw, width, 4 * width),
    ...layer(draw, 4 * width, width),
  ];
  const embeddings = [vocabulary, length].map((rows) => draw.uniform([rows, width], -1, 1));
  return {
    params: [...embeddings, ...block(), ...block(), ...norm(), draw.weights(width, vocabulary)],
    inputs: [draw.integers([batch, length], vocabulary), draw.integers([batch, length], vocabulary)],
  };
}

const MLP = [784, 256, 128, 10];

export const WORKLOADS: readonly Workload[] = [
  {
    name: 'op',
    description: 'One 2 x 2 addition, out of a chain of 100',
    trains: false,
    make: (draw) => ({ params: [], inputs: [draw.uniform([2, 2])] }),
  },
  {
    name: 'tiny',
    description: 'A 16-32-32-10 MLP, batch 32, Adam',
    trains: true,
    make: (draw) => perceptron(draw, [16, 32, 32, 10], 32),
  },
  {
    name: 'mlp',
    description: 'A 784-256-128-10 MLP, batch 128, Adam',
    trains: true,
    make: (draw) => perceptron(draw, MLP, 128),
  },
  {
    name: 'cnn',
    description: 'Two 3 x 3 convolutions with pooling on 28 x 28 images, batch 64, Adam',
    trains: true,
    make: (draw) => ({
      params: [...layer(draw, 3, 3, 1, 32), ...layer(draw, 3, 3, 32, 64), ...layer(draw, 3136, 10)],
      inputs: [draw.uniform([64, 28, 28, 1]), draw.integers([64], 10)],
    }),
  },
  {
    name: 'transformer',
    description: 'Two causal blocks, width 128, 4 heads, 64 tokens, batch 16, Adam',
    trains: true,
    make: transformer,
  },
  {
    name: 'sparse',
    description: 'SGD on 256 rows of a 100,000 x 64 embedding table',
    trains: true,
    make: (draw) => ({
      params: [draw.uniform([100_000, 64])],
      inputs: [draw.integers([256], 100_000), draw.uniform([256, 64])],
    }),
  },
  {
    name: 'per-example',
    description: "Each example's gradient of the 784-256-128-10 MLP and its norm, batch 64",
    trains: false,
    make: (draw) => perceptron(draw, MLP, 64),
  },
  {
    name: 'hvp',
    description: 'A Hessian-vector product of the 784-256-128-10 MLP, batch 128',
    trains: false,
    make: (draw) => {
      const { params, inputs } = perceptron(draw, MLP, 128);
      const direction = params.map(({ shape }) => draw.uniform(shape, -0.01, 0.01));
      return { params, inputs: [...inputs, ...direction] };
    },
  },
];

export function dataOf(workload: string): WorkloadData {
  return WORKLOADS.find(({ name }) => name === workload)!.make(new Draws());
}
