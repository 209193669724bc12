/** The floor: the kernels of a step straight through the backend, with no tape and no Tensor. A mode is `FORM:THREADS`. */
import { availableParallelism } from 'node:os';
import { engineInfo } from '../../src/backend/engine.js';
import { deleteHandle, readInto } from '../../src/backend/handles.js';
import { engineSettings, type EngineSettings } from '../../src/backend/settings.js';
import { ADAM, CHAIN_LENGTH, type WorkloadData } from '../child/data.js';
import { serve, type Step } from '../child/serve.js';
import { lossAndGradients } from './network.js';
import { Program, upload, type Slot } from './program.js';
import { FORMS } from './run.js';

const cores = availableParallelism();

const THREADS: Readonly<Record<string, EngineSettings>> = {
  pools: { threads: cores, graphThreads: cores },
  caller: { threads: cores, graphThreads: 0 },
  'one-thread': { threads: 1, graphThreads: 0 },
};

function stepping(program: Program, result: Slot, mode: string): Step {
  const [run, first] = [FORMS[mode.split(':')[0]](program, result), new Float32Array(1)];
  return () => {
    run();
    readInto(result.handle, first);
    deleteHandle(result.handle);
    return first[0];
  };
}

function start(mode: string): Program {
  Object.assign(engineSettings, THREADS[mode.split(':')[1]]);
  return new Program();
}

function chain({ inputs }: WorkloadData, mode: string): Step {
  const program = start(mode);
  const a = program.input(inputs[0]);
  let x = a;
  for (let i = 0; i < CHAIN_LENGTH; i++) [x] = program.call('AddV2', [x, a]);
  return stepping(program, x, mode);
}

function train({ params, inputs }: WorkloadData, mode: string): Step {
  const program = start(mode);
  const variables = params.map((array) => program.variable(array));
  const [loss, gradients] = lossAndGradients(program, variables, inputs);

  // The host folds the bias correction into the rate and epsilon, and powers of zero turn off the kernel's own.
  const scalar = { shape: [], values: new Float32Array(1) };
  const [rate, epsilon] = [program.input(scalar), program.input(scalar)];
  const [zero, beta1, beta2] = [0, ADAM.beta1, ADAM.beta2].map((value) => program.scalar(value));
  params.forEach(({ shape, values }, i) => {
    const [m, v] = [0, 1].map(() => program.variable({ shape, values: new Float32Array(values.length) }));
    program.call('ResourceApplyAdam', [variables[i], m, v, zero, zero, rate, beta1, beta2, epsilon, gradients[i]]);
  });
  const set = (slot: Slot, value: number): void => {
    deleteHandle(slot.handle);
    scalar.values[0] = value;
    slot.handle = upload(scalar).handle;
  };

  const step = stepping(program, loss, mode);
  let count = 0;
  return () => {
    const root = Math.sqrt(1 - ADAM.beta2 ** ++count);
    set(rate, (ADAM.learningRate * root) / (1 - ADAM.beta1 ** count));
    set(epsilon, ADAM.epsilon * root);
    return step();
  };
}

await serve(`libtensorflow ${engineInfo().version}`, { op: chain, tiny: train, mlp: train, cnn: train });
