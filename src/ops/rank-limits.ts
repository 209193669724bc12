/** The highest rank that each of the engine's kernels takes. */
export const RANK_LIMITS = {
  broadcast: 5,
  mirrorPad: 5,
  reverseSequence: 5,
  pad: 6,
  /** The number of coordinates in an index of GatherNd, ScatterNd and their kin. */
  coordinates: 7,
  activationGradient: 8,
  reverse: 8,
  select: 8,
  slice: 8,
} as const;
