// The suite of `npm run test:gpu`, on a device that every machine can have.
import { configure } from 'tapeflow';
import { deviceSuite } from '../devices/suite.js';

configure({ cpuDevices: 2 });
deviceSuite('CPU:1');
