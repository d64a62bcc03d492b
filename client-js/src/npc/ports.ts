/** The two things that a body brings: a model and a memory. */

import type { Schemas } from "../rest/types.js";
import type { Memory } from "./records.js";

export interface Completion {
  /** The same as the prompt, for a chat model. */
  messages?: Schemas["ChatMessage"][];
  maxTokens?: number;
  temperature?: number;
  stop?: string[];
  jsonSchema?: Record<string, unknown> | null;
  /** Gets each piece of the output as it is written. */
  onToken?: (piece: string) => void;
  signal?: AbortSignal;
}

export interface Cortex {
  /** Get ready, reporting a download's progress from 0 to 1. Free when already loaded. */
  init(onProgress?: (progress: number) => void): Promise<void>;
  complete(prompt: string, options?: Completion): Promise<string>;
  dispose?(): Promise<void>;
}

/** Each NPC's memories are its own. The signal says that the body has stopped waiting. */
export interface MemoryEngine {
  /** The most similar first, none below the threshold. */
  recall(
    npcId: string,
    query: string,
    limit: number,
    threshold: number,
    signal?: AbortSignal,
  ): Promise<Memory[]>;
  /** One with the `identityOf` a memory that the NPC already has adds nothing. */
  store(npcId: string, memories: Memory[], signal?: AbortSignal): Promise<void>;
  /** Afterwards the NPC has these and no others. */
  replace(npcId: string, memories: Memory[], signal?: AbortSignal): Promise<void>;
  /** Oldest first. */
  all(npcId: string): Promise<Memory[]>;
  /** Those that have memories. */
  npcIds(): Promise<string[]>;
}

export type Embedder = (text: string) => number[] | Promise<number[]>;

/** The same words from the same speaker on the same day are one memory. */
export function identityOf({ text, speakerId, shared, at }: Memory): string {
  return JSON.stringify([text, speakerId, Boolean(shared), at?.day]);
}

export function messagesOf(prompt: string, { messages }: Completion): Schemas["ChatMessage"][] {
  return messages?.length ? messages : [{ role: "user", content: prompt }];
}
