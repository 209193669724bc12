export { conv2d } from './convolution.js';
export { crossEntropy } from './losses.js';
export { maxPool2d } from './pooling.js';
