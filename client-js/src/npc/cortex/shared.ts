/** A model in this process, which every turn shares. */

import type { Completion, Cortex } from "../ports.js";
import { lazily, Queues, unlessAborted, withTimeLimit } from "../waiting.js";

/** A model that has been loaded. */
export interface Engine {
  complete(prompt: string, options: Completion): Promise<string>;
  dispose(): Promise<void>;
}

export interface Loading {
  /** `patience` is the time within which the next report is due. */
  report: (progress: number, patience?: number) => void;
  signal: AbortSignal;
}

export const LOADING_MILLISECONDS = 600_000;
const STALLED_MILLISECONDS = 60_000;

/** It outlasts a caller who gives up. A download that stalls fails, and the next call tries anew. */
export function sharedLoad<Value>(what: string, start: (loading: Loading) => Promise<Value>) {
  const followers = new Set<(progress: number) => void>();
  const load = lazily(() =>
    withTimeLimit(LOADING_MILLISECONDS, `Loading ${what}`, [], (signal, restart) => {
      const report: Loading["report"] = (progress, patience = STALLED_MILLISECONDS) => {
        restart(progress < 1 ? patience : LOADING_MILLISECONDS);
        for (const follower of followers) follower(progress);
      };
      return unlessAborted(start({ report, signal }), signal);
    }),
  );
  const follow = (follower: (progress: number) => void = () => {}) => {
    followers.add(follower);
    return load().finally(() => followers.delete(follower));
  };
  return Object.assign(follow, { reset: load.reset });
}

export function sharedCortex(start: (loading: Loading) => Promise<Engine>): Required<Cortex> {
  const [load, queues] = [sharedLoad("the model", start), new Queues()];
  return {
    init: async (onProgress) => void (await load(onProgress)),
    complete(prompt, options = {}) {
      const { signal } = options;
      // One model has one context, so the next answer waits until this one has really stopped.
      const write = async () => (await unlessAborted(load(), signal)).complete(prompt, options);
      return unlessAborted(queues.run("", write, signal), signal);
    },
    dispose: async () => (await load.reset())?.dispose(),
  };
}
