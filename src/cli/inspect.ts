import { Command } from 'commander';

async function run(path: string): Promise<void> {
  const { summarize } = await import('../checkpoint/summary.js');
  console.log((await summarize(path)).join('\n'));
}

/** `tapeflow inspect` */
export const inspectCommand = new Command('inspect')
  .description('list the tensors of a checkpoint, a SavedModel, or a .safetensors, .npz or .npy file')
  .argument('<path>', "a file, a directory or a checkpoint's prefix")
  .action(run);
