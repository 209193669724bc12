import { testTopics } from './laws/suite.js';

await testTopics(/^[a-e]/);
