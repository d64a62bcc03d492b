import type { Completion } from "../npc/ports.js";

export interface EngineOptions {
  contextTokens?: number;
  /** With a seed, the same prompt gets the same answer, which suits play-tests. */
  seed?: number;
}

/** A model that has been loaded. */
export interface Engine {
  complete(prompt: string, options: Completion): Promise<string>;
  dispose(): Promise<void>;
}
