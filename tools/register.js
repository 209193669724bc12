// Lets Node run this repository's TypeScript from any folder, and in worker threads, with 'tapeflow' meaning src/:
//   node --import /path/to/tools/register.js script.ts
// From the repository's root, `node --import tsx script.ts` does the same for the main thread.
import { fileURLToPath } from 'node:url';
import { register } from 'tsx/esm/api';

register({ tsconfig: fileURLToPath(new URL('../tsconfig.json', import.meta.url)) });
