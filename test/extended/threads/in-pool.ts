// Run by threads.test.ts, once for each project of vitest.pool.config.ts.
import { test } from 'vitest';
import { inTemporaryFolder } from '../../support/child.js';
import { workout } from './workout.js';

test('the workout', () => inTemporaryFolder((folder) => workout(2, folder)));
