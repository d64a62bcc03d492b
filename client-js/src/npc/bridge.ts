/** Rulesets, asking the mind whether an action would keep them, and checking what it signed. */

import { createLocalJWKSet, type JSONWebKeySet, jwtVerify } from "jose";
import type { Schemas } from "../rest/types.js";
import { messageOf, NpcError } from "./errors.js";
import { sdkApi, type Server, UNTRACKED } from "./store/api.js";
import { createThunk } from "./store/index.js";
import { findNpc } from "./store/npc.js";
import { bridgeNews, type BridgeSlice } from "./store/reports.js";
import type { Action } from "./store/verdict.js";

export interface Claims {
  /** The NPC. */
  sub: string;
  ruleset: string | null;
  action: Action | null;
  state_hash: string;
  exp: number;
  jti?: string;
}

export const putRuleset = createThunk(
  "bridge/putRuleset",
  async ({ apiUrl, apiKey, ...body }: Server & Schemas["Ruleset"], { dispatch, getState }) => {
    const storing = sdkApi.endpoints.putRuleset.initiate({ apiUrl, apiKey, body }, UNTRACKED);
    const { rulesetId, actions } = await dispatch(storing).unwrap();
    dispatch(
      bridgeNews.changed({ rulesets: { ...getState().bridge.rulesets, [rulesetId]: actions } }),
    );
  },
);

export const loadRulesets = createThunk(
  "bridge/loadRulesets",
  async (server: Server, { dispatch }) => {
    const rulesets: BridgeSlice["rulesets"] = {};
    let cursor: string | undefined;
    do {
      const asking = sdkApi.endpoints.getRulesets.initiate(
        { ...server, cursor },
        { subscribe: false, forceRefetch: true },
      );
      const page = await dispatch(asking).unwrap();
      for (const { rulesetId, actions } of page.items) rulesets[rulesetId] = actions;
      cursor = page.next_cursor ?? undefined;
    } while (cursor);
    dispatch(bridgeNews.changed({ rulesets }));
  },
);

/** Against the NPC's present state and its rules. The active NPC is the default. */
export const validateAction = createThunk(
  "bridge/validate",
  async (
    { action, ...given }: Server & { action: Action; npcId?: string },
    { dispatch, getState },
  ) => {
    const npcId = given.npcId ?? getState().npc.activeId;
    if (!npcId) throw new NpcError("Give an npcId, or dispatch setNPCInfo to make an NPC active.");
    const npc = findNpc(getState().npc, npcId);
    const body = { action, context: { npcState: npc?.state }, rulesetId: npc?.rulesetId };
    const asking = sdkApi.endpoints.validate.initiate({ ...given, npcId, body }, UNTRACKED);
    const lastValidation = {
      ...(await dispatch(asking).unwrap()),
      action: structuredClone(action),
    };
    dispatch(bridgeNews.changed({ lastValidation }));
    return lastValidation;
  },
);

/** What was signed, which is what to act on. `keys` is the server's /.well-known/jwks.json. */
export async function verifyVerdict(
  { signature }: { signature: string },
  keys: JSONWebKeySet,
): Promise<Claims> {
  const { payload } = await jwtVerify<Claims & { kind: string }>(
    signature,
    createLocalJWKSet(keys),
    {
      algorithms: ["EdDSA"],
    },
  ).catch((cause: unknown) => {
    throw new NpcError(`The verdict's signature does not hold: ${messageOf(cause)}.`, { cause });
  });
  if (payload.kind !== "verdict") throw new NpcError("That is not a verdict's signature.");
  return payload;
}
