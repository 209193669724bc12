import { cases, mapData } from '../record.js';

export default [
  cases(
    'TopKV2',
    (d) => {
      const [lines, length] = [d.shape(0, 2), d.size(5)];
      return { input: d.distinct([...lines, length]), k: d.int(0, length) };
    },
    { convention: 'Of elements that tie, the first is picked, and gets all of the gradient.' },
  ),
  cases(
    'NthElement',
    (d) => {
      const [lines, length] = [d.shape(0, 2), d.int(1, 5)];
      return { input: d.distinct([...lines, length]), n: d.int(0, length - 1), reverse: d.bool() };
    },
    { convention: 'Elements that tie share the gradient equally.' },
  ),
  cases(
    'IsotonicRegression',
    (d) => {
      const [lines, length] = [d.shape(0, 2), d.int(1, 5)];
      // A small rise joins a block and a large fall begins one, so no rounding brings two blocks to the same mean.
      let level = 0;
      const walk = (step, index) => (level = index % length === 0 ? 4 : level + (step > 0 ? 0.25 : -2));
      return { input: mapData(d.real([...lines, length]), walk), output_dtype: d.dtype };
    },
    { convention: 'Neighbouring blocks of one level get the mean of their gradients when merged and when apart.' },
  ),
];
