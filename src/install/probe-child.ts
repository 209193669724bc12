// The program that `probe` starts: it loads the engine, differentiates a matrix product, and reports to its parent.
import { engineInfo } from '../backend/engine.js';
import { devices, grad, matmul, sum, tensor, type Tensor } from '../index.js';

function selfTest(): object {
  const gradient = grad((x: Tensor) => sum(matmul(x, x)))(tensor([1, 2, 3, 4], { shape: [2, 2] }));
  const [got, expected] = [gradient.data().join(), '7,11,9,13'];
  if (got !== expected) throw new Error(`the self-test computed ${got} where ${expected} is right`);
  return { ...engineInfo(), devices: devices() };
}

function report(): object {
  try {
    return { engine: selfTest() };
  } catch (error) {
    // The reader is about to get the doctor's advice, and need not be sent there.
    return { failure: (error as Error).message.replace(' Run: npx tapeflow doctor', '') };
  }
}

process.send?.(report(), () => process.disconnect());
