import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.js';

export default defineConfig({
  ...base,
  // TensorFloat-32 rounds the factors of a float32 product to 10 bits, which the reference's tolerances do not allow.
  test: { ...base.test, include: ['test/devices/gpu.ts'], env: { NVIDIA_TF32_OVERRIDE: '0' } },
});
