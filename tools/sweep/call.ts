/** A call of a raw op as plain data, which survives JSON. */
import type { DType } from 'tapeflow';

export interface Operand {
  dtype: DType;
  shape: number[];
  /** Repeated until it fills the shape. NaN and the infinities are text. */
  data: (number | string)[];
  /** Under jit it is a constant of the trace, and not an argument. */
  constant?: boolean;
}

export interface Call {
  op: string;
  inputs: Record<string, Operand | Operand[]>;
  attrs: Record<string, any>;
  way: 'eager' | 'graph' | 'xla';
}

export const operandsOf = (call: Call): Operand[] => Object.values(call.inputs).flat();

export function showCall({ op, inputs, attrs, way }: Call): string {
  const show = ({ dtype, shape, data, constant }: Operand): string => {
    const isTelling = /int/.test(dtype) || data.some((x) => !(Math.abs(x as number) < 1e4));
    return `${constant && way !== 'eager' ? 'const ' : ''}${dtype}[${shape}]${isTelling ? `=${data.slice(0, 12)}` : ''}`;
  };
  const shown = Object.entries(inputs).map(([name, given]) => `${name}: ${[given].flat().map(show).join(' & ')}`);
  return `${op} ${way} ${shown.join('; ')} ${JSON.stringify(attrs).replaceAll('"', '')}`;
}
