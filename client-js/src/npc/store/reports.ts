/** The five slices that only hold the latest news of something. */

import { createSlice, type PayloadAction } from "@reduxjs/toolkit";
import type { Schemas } from "../../rest/types.js";
import type { Memory } from "../records.js";
import type { Action, Verdict } from "./verdict.js";

export interface MemorySlice {
  recalled: Memory[];
  stored: Memory[];
}

export interface CortexSlice {
  status: "idle" | "loading" | "ready" | "thinking" | "failed";
  progress: number;
  error?: string;
}

export interface BridgeSlice {
  rulesets: Record<string, Schemas["Ruleset"]["actions"]>;
  lastValidation?: Schemas["Validity"] & { action: Action };
}

export interface SoulSlice {
  status: "idle" | "exported" | "verified" | "imported" | "rejected";
  npcId?: string;
  reason?: string;
}

export interface GhostResult {
  observation: string;
  label?: string;
  verdict: Verdict;
  failures: string[];
}

export interface GhostSlice {
  status: "idle" | "running" | "passed" | "failed";
  total: number;
  results: GhostResult[];
}

function report<News extends object>(name: string, initialState: News) {
  const changed = (news: object, { payload }: PayloadAction<Partial<News>>) =>
    ({ ...news, ...payload }) as News;
  const { reducer, actions } = createSlice({ name, initialState, reducers: { changed } });
  return { reducer, changed: actions.changed as (news: Partial<News>) => PayloadAction<object> };
}

export const memoryNews = report<MemorySlice>("memory", { recalled: [], stored: [] });
export const cortexNews = report<CortexSlice>("cortex", { status: "idle", progress: 0 });
export const bridgeNews = report<BridgeSlice>("bridge", { rulesets: {} });
export const soulNews = report<SoulSlice>("soul", { status: "idle" });
export const ghostNews = report<GhostSlice>("ghost", { status: "idle", total: 0, results: [] });
