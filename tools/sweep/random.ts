import { Draw } from '../../test/property/draw.js';

/** The case records' means of choosing, from a text seed. */
export function drawFrom(seed: string): Draw {
  let state = [...seed].reduce((hash, letter) => Math.imul(hash ^ letter.charCodeAt(0), 16777619), 1);
  const choice = (min: number, max: number): number => {
    state = (state + 0x9e3779b9) | 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return min + Math.floor((((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32) * (max - min + 1));
  };
  const elements = (count: number, min: number, max: number) => Array.from({ length: count }, () => choice(min, max));
  return new Draw({ choice, elements }, 'float32');
}
