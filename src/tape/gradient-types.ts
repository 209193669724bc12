/** The types of trees of gradients. */
import type { DType } from '../base/dtypes.js';
import type { Gradient } from '../core/indexed-slices.js';
import type { Tensor } from '../core/tensor.js';

/** The members of a tree that hold no tensor, and so have no gradient. */
export type Plain = string | number | bigint | boolean | symbol | null | undefined | ((...args: never[]) => unknown);

/** The gradients of a tree of sources, from a tape: each is dense, sparse or null. Layers become plain objects. */
export type Gradients<T> = T extends { readonly dtype: infer D extends DType; item: unknown }
  ? Gradient<D>
  : T extends Plain
    ? null
    : T extends readonly unknown[]
      ? { -readonly [K in keyof T]: Gradients<T[K]> }
      : T extends ReadonlyMap<infer K, infer V>
        ? Map<K, Gradients<V>>
        : { -readonly [K in keyof T as T[K] extends Plain ? never : K]: Gradients<T[K]> };

/** The same, with a dense tensor at every leaf. */
export type DenseGradients<T> = T extends { readonly dtype: infer D extends DType; item: unknown }
  ? Tensor<D>
  : T extends Plain
    ? null
    : T extends readonly unknown[]
      ? { -readonly [K in keyof T]: DenseGradients<T[K]> }
      : T extends ReadonlyMap<infer K, infer V>
        ? Map<K, DenseGradients<V>>
        : { -readonly [K in keyof T as T[K] extends Plain ? never : K]: DenseGradients<T[K]> };
