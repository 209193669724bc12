/** What we use of oneDNN, the library behind the engine's fastest CPU kernels. */
import { encodeAttr, type Attrs, type EncodedAttrs } from './attrs.js';
import type { Pointer } from './drivers/driver.js';
import { deleteHandle } from './handles.js';
import { Kernel, type KernelInput } from './kernel.js';
import { optionalFunction } from './native.js';

let isOn: boolean | undefined;

/** Whether CPU kernels use oneDNN. The question is outside the C API; a build that cannot answer it counts as not. */
export function usesOneDnn(): boolean {
  // A C++ bool fills only the lowest byte.
  return (isOn ??= (Number(optionalFunction('_ZN10tensorflow12IsMKLEnabledEv', ['int'])?.()) & 0xff) !== 0);
}

/**
 * MaxPoolGrad in float32 with channels last. oneDNN's kernel needs notes from its own forward pass, so the engine uses
 * it only in graphs. Pooling again for the notes is still many times quicker than the plain kernel.
 */
export function maxPoolGradient(
  { ksize, strides, padding }: Attrs,
  device: string | undefined,
): { kernels: Kernel[]; run: (inputs: readonly KernelInput[]) => Pointer[] } {
  const label = 'MaxPoolGrad';
  const attrs: EncodedAttrs = (
    [
      ['T', 'type', 'float32'],
      ['ksize', 'list(int)', ksize],
      ['strides', 'list(int)', strides],
      ['padding', 'string', padding],
      ['workspace_enabled', 'bool', true],
      ['_kernel', 'string', 'MklNameChangeOp'],
    ] as const
  ).map(([name, type, value]) => [name, encodeAttr(label, name, type, value)]);
  const forward = new Kernel('_MklNativeMaxPool', attrs, 2, device, label);
  const backward = new Kernel('_MklNativeMaxPoolGrad', attrs, 1, device, label);
  return {
    kernels: [forward, backward],
    run(inputs) {
      const [pooled, notes] = forward.run([inputs[0]]);
      deleteHandle(pooled);
      try {
        return backward.run([...inputs, { handle: notes, dtype: 'uint8', shape: [] }]);
      } finally {
        deleteHandle(notes);
      }
    },
  };
}
