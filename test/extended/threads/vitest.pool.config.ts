import { defineConfig } from 'vitest/config';
import base from '../../../vitest.config.js';

// A thread takes no flags for V8.
const project = (pool: string, copy: number) => ({
  ...base,
  test: {
    ...base.test,
    execArgv: [],
    name: `${pool} ${copy}`,
    pool,
    maxWorkers: 2,
    include: ['test/extended/threads/in-pool.ts'],
  },
});

// More files than workers, so that some run side by side and one runs where another has been.
export default defineConfig({ test: { projects: [1, 2, 3].map((copy) => project(process.env.POOL!, copy)) } });
