import { range } from '../../../src/base/shapes.js';
import { cases } from '../record.js';

export default [
  cases('Einsum', (d) => {
    const sizes = { i: d.size(3), j: d.size(2), k: d.size(3) };
    const batch = d.oneIn(3) ? d.ints(d.int(0, 2), 1, 2) : undefined;
    const withEllipsis = (labels: string[]) => (batch ? labels.toSpliced(d.int(0, labels.length), 0, '...') : labels);
    const terms = range(0, d.pick(2, 1, 2)).map(() =>
      withEllipsis(range(0, d.int(0, 3)).map(() => d.pick('i', 'j', 'k'))),
    );
    const used = [...'ijk'].filter((label) => terms.flat().includes(label));
    const kept = d
      .permutation(used.length)
      .slice(0, d.int(0, used.length))
      .map((place) => used[place]);
    const output = withEllipsis(kept.length === 1 && d.oneIn(4) ? [kept[0], kept[0]] : kept);
    return {
      inputs: terms.map((term) =>
        d.real(term.flatMap((label) => (label === '...' ? d.within(batch) : [sizes[label]]))),
      ),
      equation: `${terms.map((term) => term.join('')).join()}->${output.join('')}`,
    };
  }),
];
