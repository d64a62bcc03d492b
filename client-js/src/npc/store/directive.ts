import { createSlice, type PayloadAction } from "@reduxjs/toolkit";
import type { Schemas } from "../../rest/types.js";
import { forgot, removeNPC, restored, setNPCInfo, verdictReached } from "./npc.js";
import type { Verdict } from "./verdict.js";

export interface Run {
  id: string;
  npcId: string;
  observation: string;
  status: "running" | "completed" | "blocked" | "failed" | "dropped";
  recall?: Schemas["MemoryRecall"];
  prompt?: string;
  /** What has been streamed so far. */
  speech?: string;
  verdict?: Verdict;
  error?: string;
}

export interface DirectiveSlice {
  /** The latest runs, oldest first. */
  runs: Run[];
}

const RUNS_KEPT = 100;

/** Those under way for one NPC, or for all. Their verdicts are about a world that is gone. */
function drop({ runs }: DirectiveSlice, npcId?: string): void {
  for (const run of runs) {
    if (run.status === "running" && (npcId ?? run.npcId) === run.npcId) run.status = "dropped";
  }
}

function change({ runs }: DirectiveSlice, changes: Partial<Run>): void {
  Object.assign(runs.find((run) => run.id === changes.id) ?? {}, changes);
}

const initialState: DirectiveSlice = { runs: [] };

export const directiveSlice = createSlice({
  name: "directive",
  initialState,
  reducers: {
    runStarted(slice, { payload }: PayloadAction<Pick<Run, "id" | "npcId" | "observation">>) {
      const oldest = slice.runs.length - RUNS_KEPT;
      slice.runs = slice.runs.filter((run, place) => place > oldest || run.status === "running");
      slice.runs.push({ ...payload, status: "running" });
    },
    runChanged: (slice, { payload }: PayloadAction<Partial<Run>>) => change(slice, payload),
  },
  extraReducers: (builder) =>
    builder
      .addCase(verdictReached, (slice, { payload: { runId, verdict } }) =>
        change(slice, { id: runId, status: verdict.valid ? "completed" : "blocked", verdict }),
      )
      .addCase(setNPCInfo, (slice, { payload }) => drop(slice, payload.id))
      .addCase(removeNPC, (slice, { payload }) => drop(slice, payload))
      .addCase(restored, (slice) => drop(slice))
      // Their prompts quote what it knew. One under way is thereby dropped.
      .addCase(forgot, (slice, { payload }) => {
        slice.runs = slice.runs.filter((run) => run.npcId !== payload.id);
      }),
});

export const { runStarted, runChanged } = directiveSlice.actions;
