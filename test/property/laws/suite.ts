import { test } from 'vitest';
import { loadRecords } from '../topics.js';
import { LAWS } from './index.js';

/** Declares every law for the ops of some topics. The topics are spread over a few files, which run side by side. */
export async function testTopics(topics: RegExp): Promise<void> {
  process.removeAllListeners('warning');
  for (const { topic, op, records } of await loadRecords(topics)) {
    for (const [name, law] of Object.entries(LAWS)) test(`${topic} ${op} ${name}`, () => law(records));
  }
}
