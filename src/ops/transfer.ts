/** Copies between devices. A copy is an Identity that runs on the target, so every transform knows it already. */
import type { DType } from '../base/dtypes.js';
import { apply } from '../core/apply.js';
import { checkDevice, onDevice } from '../core/devices.js';
import { IndexedSlices, type AnyGradient } from '../core/indexed-slices.js';
import type { AnyTensor, Tensor } from '../core/tensor.js';

export function to<D extends DType>(x: Tensor<D>, device: string): Tensor<D> {
  checkDevice('to', device);
  return onDevice(device, () => apply('Identity', [x]));
}

/** `x` itself if it is on the device already, or if the device is not known. */
export function movedTo(x: AnyTensor, device: string | undefined): AnyTensor {
  return device === undefined || x.device === device ? x : to(x, device);
}

export function gradientMovedTo(gradient: AnyGradient, device: string | undefined): AnyGradient {
  if (!(gradient instanceof IndexedSlices)) return gradient && movedTo(gradient, device);
  return new IndexedSlices(movedTo(gradient.values, device), gradient.indices, gradient.denseShape);
}
