/** The limit that every op's results must keep, so that no precondition has to think of inputs past it. */
import { ShapeError } from '../../base/errors.js';
import { MAX_RANK } from '../../base/shapes.js';
import type { Op } from '../op.js';
import { releaseAll, type Value } from '../value.js';

/** Passes the results on, or frees them and throws. */
export function checkResults(op: Op, results: Value[]): Value[] {
  for (let index = 0; index < results.length; index++) {
    const { shape } = results[index];
    if (shape.length <= MAX_RANK) continue;
    releaseAll(results);
    throw new ShapeError(op.name, `its result has rank ${shape.length}, which is past the limit of ${MAX_RANK}`);
  }
  return results;
}
