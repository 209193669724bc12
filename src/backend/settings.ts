/** Settings that the engine reads once, when it starts. */
export interface EngineSettings {
  /** Threads that one kernel may use. The default is one for each core. */
  threads?: number;
  /** Threads that run independent ops of a jitted function side by side. With 0, ops run in turn on the calling thread. */
  graphThreads?: number;
  /** Whether CPU kernels use oneDNN. */
  oneDNN?: boolean;
  /** How many logical CPU devices there are. The default is 1. */
  cpuDevices?: number;
}

export const engineSettings: EngineSettings = {};
