/** A measured figure, and the bound that it should keep. One with no bound is only shown. */
export interface Target {
  readonly name: string;
  readonly value: number;
  readonly unit: 'ratio' | 'seconds' | 'bytes';
  readonly atMost?: number;
  readonly atLeast?: number;
}

export function isMet({ value, atMost = Infinity, atLeast = -Infinity }: Target): boolean {
  return value <= atMost && value >= atLeast;
}
