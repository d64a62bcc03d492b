import type { JsonObject, Memory } from "../records.js";

export type Action = {
  type: string;
  target?: string;
  reason?: string;
  confidence?: number;
  payload?: unknown;
};

export interface Verdict {
  valid: boolean;
  /** When the verdict is not valid, the reason. */
  dialogue: string;
  /** What the player is shown. When an action was refused, the NPC's refusal. */
  speech: string;
  reason?: string;
  warnings: string[];
  signature: string;
  action?: Action;
  refusedAction?: Action;
  memoryStore: Memory[];
  stateTransform: JsonObject;
  /** The signature's `jti`. */
  turnId: string;
  /** The body dropped it, because the NPC changed while the model was running. */
  isStale: boolean;
}
