import { cases } from '../record.js';

export default [
  cases('BiasAdd', (d) => {
    const data_format = d.pick('NHWC', 'NCHW');
    const shape = d.shape(2);
    return { value: d.real(shape), bias: d.real([shape.at(data_format === 'NCHW' ? 1 : -1)!]), data_format };
  }),
  cases('BiasAddV1', (d) => {
    const shape = d.shape(2);
    return { value: d.real(shape), bias: d.real(shape.slice(-1)) };
  }),
  cases('BiasAddGrad', (d) => ({ out_backprop: d.real(d.shape(2)), data_format: d.pick('NHWC', 'NCHW') })),
];
