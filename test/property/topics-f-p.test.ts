import { testTopics } from './laws/suite.js';

await testTopics(/^[f-p]/);
