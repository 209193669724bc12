// Two workers exchange tensors until one of them comes to grief. Whoever catches an error reports it.
import { execSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { distribute, jit, tensor, variable, type Tensor } from 'tapeflow';

const [grief, victim, mode] = process.argv.slice(2);
const group = distribute.init();
const sum = (x: Tensor) => group.allReduce(x);
const step = mode === 'jit' ? jit(sum) : sum;
const state = variable([1]);

try {
  for (let count = 0; count < 10; count++) {
    if (count === 5 && group.rank === Number(victim)) {
      writeFileSync('time', String(Date.now()));
      if (grief === 'kill') process.kill(process.pid, 'SIGKILL');
      if (grief === 'exit') process.exit(0);
      if (grief === 'unplug') execSync('ip link set cable down');
      if (grief === 'pause') execSync('sleep 8');
    }
    step(state.read());
  }
  if (grief === 'differ') group.allReduce(tensor([1, 2], { dtype: group.rank === 0 ? 'float32' : 'int32' }));
  console.log(JSON.stringify({ rank: group.rank }));
} catch (error: any) {
  const seconds = (Date.now() - Number(readFileSync('time', 'utf8'))) / 1000;
  console.log(
    JSON.stringify({ rank: group.rank, code: error.code, message: error.message, seconds, state: state.add(1).item() }),
  );
}
