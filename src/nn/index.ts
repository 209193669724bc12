export type { Padding, PerAxis } from '../ops/window-options.js';
export { conv1d, conv2d, conv3d, convTranspose2d, depthwiseConv2d } from './convolution.js';
export type { ConvolutionOptions, TransposedConvolutionOptions } from './convolution.js';
export { crossEntropy } from './losses.js';
export { avgPool1d, avgPool2d, maxPool1d, maxPool2d, type PoolOptions } from './pooling.js';
