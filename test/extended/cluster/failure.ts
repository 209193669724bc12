// Two workers exchange tensors until one of them comes to grief. Whoever catches an error reports it.
import { execSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { checkpoint, distribute, jit, tensor, variable, zeros, type Tensor } from 'tapeflow';

const [grief, victim, mode] = process.argv.slice(2);
const group = distribute.init();
const sum = (x: Tensor) => group.allReduce(x);
const step = mode === 'jit' ? jit(sum) : sum;
const state = variable([1]);
const noteTime = () => writeFileSync('time', String(Date.now()));

/** What a survivor can still do alone. */
async function savedState() {
  jit(() => void state.assignAdd(1))();
  const saved = await checkpoint.read(await checkpoint.save(`saved-${group.rank}`, { state }));
  return [...saved].find(([name]) => name.startsWith('state'))![1].item();
}

try {
  for (let count = 0; count < 10; count++) {
    if (count === (mode === 'first' ? 0 : 5)) {
      if (group.rank === Number(victim)) {
        noteTime();
        if (grief === 'kill') process.kill(process.pid, 'SIGKILL');
        if (grief === 'terminate') execSync(`kill ${process.pid}; sleep 1`);
        if (grief === 'exit') process.on('exit', noteTime).exit(0);
        if (grief === 'unplug') execSync('ip link set cable down');
        if (grief === 'pause') execSync('sleep 8');
      } else if (mode === 'new' || mode === 'first') execSync('sleep 1');
    }
    step(mode === 'new' ? zeros([count + 1]) : state.read());
  }
  if (grief === 'differ') {
    group.allReduce(tensor([1, 2], { dtype: group.rank === 0 ? 'float32' : 'int32' }));
  }
  if (grief === 'finish' && group.rank !== Number(victim)) execSync('sleep 10');
  console.log(JSON.stringify({ rank: group.rank, state: await savedState() }));
} catch ({ code, message, cause }: any) {
  const seconds = (Date.now() - Number(readFileSync('time', 'utf8'))) / 1000;
  console.log(JSON.stringify({ rank: group.rank, code, message, cause, seconds, state: await savedState() }));
}
