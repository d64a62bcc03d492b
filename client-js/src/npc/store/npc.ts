import { createAction, createSlice, type PayloadAction } from "@reduxjs/toolkit";
import { NpcError } from "../errors.js";
import type { JsonObject, Line, Npc, Persona } from "../records.js";
import type { Verdict } from "./verdict.js";

export interface NpcSlice {
  byId: Record<string, Npc>;
  activeId: string | null;
}

export interface NpcInfo {
  id: string;
  persona?: Persona | null;
  state?: JsonObject;
  rulesetId?: string | null;
  history?: Line[];
}

const LINES_KEPT = 200;

export const verdictReached = createAction<{
  runId: string;
  npcId: string;
  heard: Line;
  verdict: Verdict;
}>("directive/verdictReached");

export function findNpc({ byId }: NpcSlice, id: string): Npc | undefined {
  return Object.hasOwn(byId, id) ? byId[id] : undefined;
}

export function requireNpc(slice: NpcSlice, id: string): Npc {
  const npc = findNpc(slice, id);
  if (!npc) throw new NpcError(`The store has no NPC "${id}". Dispatch setNPCInfo first.`);
  return npc;
}

function newNpc({ id, persona = null, state = {}, rulesetId = null, history = [] }: NpcInfo): Npc {
  return { npcId: id, persona, state, rulesetId, history, lastAction: null, blockReason: null };
}

/** The store freezes what it holds, and the game's own objects must stay its own. */
function copy<Value>(value: Value): Value {
  return JSON.parse(JSON.stringify(value)) as Value;
}

const initialState: NpcSlice = { byId: {}, activeId: null };

export const npcSlice = createSlice({
  name: "npc",
  initialState,
  reducers: {
    /** Add an NPC or start it afresh, and make it the active one. */
    setNPCInfo(slice, { payload }: PayloadAction<NpcInfo>) {
      if (!payload.id) throw new NpcError("Give the NPC an id.");
      slice.byId[payload.id] = newNpc(copy(payload));
      slice.activeId = payload.id;
    },
    setActiveNPC(slice, { payload }: PayloadAction<string>) {
      slice.activeId = requireNpc(slice, payload).npcId;
    },
    /** A shallow merge. This is how the game tells an NPC what is true. */
    updateNPCState(slice, { payload }: PayloadAction<{ id: string; changes: JsonObject }>) {
      Object.assign(requireNpc(slice, payload.id).state, copy(payload.changes));
    },
    removeNPC(slice, { payload }: PayloadAction<string>) {
      delete slice.byId[payload];
      if (slice.activeId === payload) slice.activeId = null;
    },
    forgot(slice, { payload }: PayloadAction<{ id: string; history: Line[] }>) {
      const npc = findNpc(slice, payload.id);
      if (npc) npc.history = payload.history;
    },
    restored: (_, { payload }: PayloadAction<NpcSlice>) => copy(payload),
  },
  extraReducers: (builder) =>
    builder.addCase(verdictReached, (slice, { payload: { npcId, heard, verdict } }) => {
      const npc = (slice.byId[npcId] = findNpc(slice, npcId) ?? newNpc({ id: npcId }));
      npc.blockReason = verdict.valid ? null : verdict.dialogue;
      const { valid, speech, dialogue, action } = verdict;
      const words = valid ? { text: dialogue, action } : { text: speech, refused: true };
      const said: Line = { ...heard, speaker: "npc", ...words };
      const lines = valid || speech ? [heard, said] : [heard];
      npc.history = [...npc.history, ...copy(lines)].slice(-LINES_KEPT);
      if (!valid) return;
      npc.lastAction = verdict.action ?? null;
      Object.assign(npc.state, verdict.stateTransform);
    }),
});

export const { setNPCInfo, setActiveNPC, updateNPCState, removeNPC, forgot, restored } =
  npcSlice.actions;
