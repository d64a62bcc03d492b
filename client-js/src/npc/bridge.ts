/** Rulesets, and asking the mind whether an action would keep them. */

import type { Schemas } from "../rest/types.js";
import { NpcError } from "./errors.js";
import { sdkApi, type Server, UNTRACKED } from "./store/api.js";
import { findNpc } from "./store/npc.js";
import { bridgeNews, type BridgeSlice } from "./store/reports.js";
import { answerTo, createThunk } from "./store/thunks.js";
import type { Action } from "./store/verdict.js";

export const putRuleset = createThunk(
  "bridge/putRuleset",
  async ({ apiUrl, apiKey, ...body }: Server & Schemas["Ruleset"], store) => {
    const { dispatch, getState } = store;
    const storing = sdkApi.endpoints.putRuleset.initiate({ apiUrl, apiKey, body }, UNTRACKED);
    const { rulesetId, actions } = await answerTo(store, storing);
    dispatch(
      bridgeNews.changed({ rulesets: { ...getState().bridge.rulesets, [rulesetId]: actions } }),
    );
  },
);

export const loadRulesets = createThunk("bridge/loadRulesets", async (server: Server, store) => {
  const rulesets: BridgeSlice["rulesets"] = {};
  let cursor: string | undefined;
  do {
    const asking = sdkApi.endpoints.getRulesets.initiate(
      { ...server, cursor },
      { subscribe: false, forceRefetch: true },
    );
    const page = await answerTo(store, asking);
    for (const { rulesetId, actions } of page.items) rulesets[rulesetId] = actions;
    cursor = page.next_cursor ?? undefined;
  } while (cursor);
  store.dispatch(bridgeNews.changed({ rulesets }));
});

/** Against the NPC's present state and its rules. The active NPC is the default. */
export const validateAction = createThunk(
  "bridge/validate",
  async ({ action, ...given }: Server & { action: Action; npcId?: string }, store) => {
    const { dispatch, getState } = store;
    const npcId = given.npcId ?? getState().npc.activeId;
    if (!npcId) throw new NpcError("Give an npcId, or dispatch setNPCInfo to make an NPC active.");
    const npc = findNpc(getState().npc, npcId);
    const body = { action, context: { npcState: npc?.state }, rulesetId: npc?.rulesetId };
    const asking = sdkApi.endpoints.validate.initiate({ ...given, npcId, body }, UNTRACKED);
    const lastValidation = {
      ...(await answerTo(store, asking)),
      action: structuredClone(action),
    };
    dispatch(bridgeNews.changed({ lastValidation }));
    return lastValidation;
  },
);
