/** What case records draw from. Everything here is plain data, so shrinking allocates nothing in the engine. */
import type { DType } from 'tapeflow';
import { isComplex, realPartOf } from '../../src/base/dtypes.js';
import { range, sizeOf } from '../../src/base/shapes.js';

type Shape = readonly number[];

/** A tensor to be. Complex data has real and imaginary parts in turn. */
export interface Data {
  readonly dtype: DType;
  readonly shape: Shape;
  readonly data: readonly number[];
  readonly constant?: boolean;
}

export const isData = (node: any): node is Data => Array.isArray(node?.data) && Array.isArray(node.shape);

/** Data from flat numbers, for what the methods of `Draw` cannot make. */
export const data = (numbers: readonly number[], shape: Shape, dtype: DType): Data => ({ dtype, shape, data: numbers });

/** Data with each number changed. `index` counts numbers, of which a complex element has two. */
export const mapData = (x: Data, change: (number: number, index: number) => number): Data => ({
  ...x,
  data: x.data.map(change),
});

/** An input that is never differentiated, batched or symbolic: from data, a number, or flat numbers and a shape. */
export function constant(x: Data | number | readonly number[], dtype: DType = 'int32', shape?: Shape): Data {
  if (isData(x)) return { ...x, constant: true };
  return constant(data([x].flat(), shape ?? (typeof x === 'number' ? [] : [x.length]), dtype));
}

/** Where the randomness comes from. Bounds are included. */
export interface Source {
  choice(min: number, max: number): number;
  elements(count: number, min: number, max: number): number[];
}

/** Numbers are multiples of this, which keeps them spread evenly, and the same in every dtype. */
const GRAIN = 1 / 64;
const MOST_ELEMENTS = 48;

export class Draw {
  constructor(
    private readonly source: Source,
    /** The dtype of floating-point data in this case. */
    readonly dtype: DType,
  ) {}

  get isComplex(): boolean {
    return isComplex(this.dtype);
  }

  /** The real dtype as precise as `dtype`. */
  get realDType(): DType {
    return realPartOf(this.dtype);
  }

  /** The complex dtype as precise as `dtype`. */
  get complexDType(): DType {
    return this.realDType === 'float64' ? 'complex128' : 'complex64';
  }

  /** Draws data of another dtype, as in `d.as('float32').real(shape)`. */
  as(dtype: DType): Draw {
    return new Draw(this.source, dtype);
  }

  // Choices

  /** From `min` to `max`, both included. */
  int(min: number, max: number): number {
    return this.source.choice(min, max);
  }

  ints(count: number, min: number, max: number): number[] {
    return range(0, count).map(() => this.int(min, max));
  }

  bool(): boolean {
    return this.int(0, 1) === 1;
  }

  /** True one time in `n`. */
  oneIn(n: number): boolean {
    return this.int(1, n) === n;
  }

  pick<const T>(...options: T[]): T {
    return options[this.int(0, options.length - 1)];
  }

  permutation(length: number): number[] {
    const left = range(0, length);
    return range(0, length).map(() => left.splice(this.int(0, left.length - 1), 1)[0]);
  }

  /** The size of one axis: from 1 to `max`, and now and then 0. */
  size(max = 4): number {
    return this.oneIn(12) ? 0 : this.int(1, max);
  }

  /** A small shape with no empty axis. */
  fullShape(minRank = 0, maxRank = Math.max(minRank, 4)): number[] {
    const shape = this.ints(this.int(minRank, maxRank), 1, 4);
    while (sizeOf(shape) > MOST_ELEMENTS) shape[shape.indexOf(Math.max(...shape))]--;
    return shape;
  }

  /** A small shape, now and then empty. */
  shape(minRank = 0, maxRank = Math.max(minRank, 4)): number[] {
    const shape = this.fullShape(minRank, maxRank);
    if (shape.length > 0 && this.oneIn(7)) shape[this.int(0, shape.length - 1)] = 0;
    return shape;
  }

  /** A shape that broadcasts to `shape`. */
  within(shape: Shape): number[] {
    return shape.slice(this.bool() ? this.int(0, shape.length) : 0).map((size) => (this.oneIn(4) ? 1 : size));
  }

  /** Shapes that broadcast together. */
  broadcastable(count = 2, shape: Shape = this.shape()): number[][] {
    return range(0, count).map(() => this.within(shape));
  }

  /** An axis of a shape, or of a rank; negative half the time. */
  axis(shape: Shape | number): number {
    const rank = typeof shape === 'number' ? shape : shape.length;
    return this.int(-rank, rank - 1);
  }

  /** Any number of different axes, in any order and of either sign. */
  axes(shape: Shape): number[] {
    const count = shape.length === 0 || this.oneIn(8) ? 0 : this.int(1, shape.length);
    const axes = this.permutation(shape.length).slice(0, count);
    return axes.map((axis) => (this.bool() ? axis - shape.length : axis));
  }

  // Data

  /** From -2 to 2, with about one element in six exactly zero. So are both parts of a complex number. */
  real(shape: Shape = this.shape()): Data {
    const kept = this.source.elements(sizeOf(shape), 0, 5);
    const parts = this.isComplex ? 2 : 1;
    const numbers = this.numbers(kept.length * parts, -2, 2);
    return mapData(data(numbers, shape, this.dtype), (x, index) => (kept[Math.floor(index / parts)] ? x : 0));
  }

  /** From `min` to `max`. An imaginary part is 0.25 to 1 in size, and so clear of cuts along the real axis. */
  between(shape: Shape, min: number, max: number): Data {
    return this.fromRealParts(shape, this.numbers(sizeOf(shape), min, max));
  }

  /** Of either sign, and from `least` to `most` in size. Imaginary parts are as in `between`. */
  nonzero(shape: Shape = this.shape(), least = 0.25, most = 2): Data {
    return this.fromRealParts(shape, this.signed(sizeOf(shape), least, most));
  }

  positive(shape: Shape = this.shape()): Data {
    return this.between(shape, 0.25, 2.5);
  }

  /** At least `gap` apart and never zero, for ops that compare elements. */
  distinct(shape: Shape = this.shape(), gap = 0.125): Data {
    const count = sizeOf(shape);
    const keys = this.source.elements(count, 0, 1000);
    const order = range(0, count).sort((a, b) => keys[a] - keys[b]);
    const numbers = order.map((rank) => (rank - Math.floor(count / 2) + 0.5) * gap);
    return this.fromRealParts(shape, numbers);
  }

  /** Integers from 0 up to, but without, `count`. They may repeat. The dtype is a choice unless it is given. */
  indices(shape: Shape, count: number, dtype: DType = this.pick('int32', 'int64')): Data {
    return data(this.source.elements(sizeOf(shape), 0, Math.max(0, count - 1)), shape, dtype);
  }

  mask(shape: Shape = this.shape()): Data {
    return this.indices(shape, 2, 'bool');
  }

  /** Flat numbers from `min` to `max`, to build data from. */
  numbers(count: number, min: number, max: number): number[] {
    return this.source.elements(count, Math.ceil(min / GRAIN), Math.floor(max / GRAIN)).map((n) => n * GRAIN);
  }

  private signed(count: number, least: number, most: number): number[] {
    return this.numbers(count, least - most, most - least).map((x) => (x < 0 ? x - least : x + least));
  }

  private fromRealParts(shape: Shape, parts: number[]): Data {
    if (!this.isComplex) return data(parts, shape, this.dtype);
    const numbers = this.signed(parts.length, 0.25, 1).flatMap((imaginary, index) => [parts[index], imaginary]);
    return data(numbers, shape, this.dtype);
  }
}
