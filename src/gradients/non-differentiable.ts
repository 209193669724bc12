/** Ops that rightly end a gradient's path. Any other op with no rule throws when a gradient reaches it. */

const REASONS: Readonly<Record<string, string>> = {
  'it stops gradients': 'stopGradient StopGradient',
  'it is a comparison': `Equal NotEqual Greater GreaterEqual Less LessEqual ApproximateEqual IsNan IsInf IsFinite
    InTopK InTopKV2`,
  'its result is an index': `ArgMax ArgMin Where Bucketize LowerBound UpperBound HistogramFixedWidth NonMaxSuppressionV2
    NonMaxSuppressionV3 NonMaxSuppressionV4 Multinomial StatelessMultinomial`,
  'it reads only the shape': 'Shape ShapeN Size Rank ZerosLike OnesLike VariableShape VarIsInitializedOp',
  'it is a write to a variable': `AssignVariableOp AssignAddVariableOp AssignSubVariableOp DisableCopyOnRead NextSeed
    ResourceScatterAdd ResourceScatterSub ResourceScatterMul ResourceScatterDiv ResourceScatterMin ResourceScatterMax
    ResourceScatterUpdate ResourceScatterNdAdd ResourceScatterNdSub ResourceScatterNdUpdate
    ResourceApplyGradientDescent ResourceApplyMomentum ResourceApplyAdam ResourceApplyAdagradV2 ResourceApplyRMSProp`,
};

/** Why each of them has no gradient. */
export const NON_DIFFERENTIABLE: ReadonlyMap<string, string> = new Map(
  Object.entries(REASONS).flatMap(([reason, names]) => names.split(/\s+/).map((name) => [name, reason] as const)),
);
