import { listDevices } from '../backend/engine.js';

/** The names of the devices that the engine can use, such as `CPU:0` and `GPU:0`. */
export function devices(): string[] {
  return listDevices();
}
