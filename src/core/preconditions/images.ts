/** Ops that resample images. */
import { checkChoice } from '../../base/options.js';
import { attrOf } from './checks.js';
import type { Preconditions } from './precondition.js';

const KERNELS = ['lanczos1', 'lanczos3', 'lanczos5', 'gaussian', 'box', 'triangle', 'keyscubic', 'mitchellcubic'];

export const IMAGES: Preconditions = {
  // The kernel only logs an unknown mode, and leaves its result unwritten.
  'ImageProjectiveTransformV2 ImageProjectiveTransformV3'(_, attrs, op) {
    checkChoice(op.name, 'interpolation', attrs.interpolation, ['NEAREST', 'BILINEAR']);
    checkChoice(op.name, 'fill_mode', attrOf(op, attrs, 'fill_mode'), ['CONSTANT', 'NEAREST', 'REFLECT', 'WRAP']);
  },

  'ScaleAndTranslate ScaleAndTranslateGrad'(_, attrs, op) {
    checkChoice(op.name, 'kernel_type', attrOf<string>(op, attrs, 'kernel_type').toLowerCase(), KERNELS);
  },
};
