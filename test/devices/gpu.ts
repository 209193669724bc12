// Run by `npm run test:gpu`.
import { deviceSuite } from './suite.js';

deviceSuite('GPU:0');
