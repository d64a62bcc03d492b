/** An NPC as one document, which the mind signs. */

import { z } from "zod";
import { messageOf, NpcError } from "./errors.js";
import type { MemoryEngine } from "./ports.js";
import * as records from "./records.js";
import { sdkApi, type Server, UNTRACKED } from "./store/api.js";
import { createThunk, whileWriting } from "./store/index.js";
import { requireNpc, setNPCInfo } from "./store/npc.js";
import { soulNews } from "./store/reports.js";

const signedShape = z.strictObject({ soul: records.jsonObject, signature: z.string() });
const soulShape = records.identity.extend({
  version: z.literal(1),
  memories: z.array(records.memory),
});

export type Soul = z.infer<typeof soulShape>;

export const exportSoul = createThunk(
  "soul/export",
  async (
    { npcId, memory, ...server }: Server & { npcId: string; memory?: MemoryEngine },
    store,
  ) => {
    const { persona, state, rulesetId } = requireNpc(store.getState().npc, npcId);
    const memories = (await memory?.all(npcId)) ?? [];
    const soul: Soul = { version: 1, npcId, persona, state, rulesetId, memories };
    const signing = sdkApi.endpoints.signSoul.initiate({ ...server, body: { soul } }, UNTRACKED);
    const { signature } = await store.dispatch(signing).unwrap();
    store.dispatch(soulNews.changed({ status: "exported", npcId, reason: undefined }));
    return { soul, signature };
  },
);

/** Gives the soul, if this server signed it as it stands. */
export const verifySoul = createThunk(
  "soul/verify",
  async ({ signed, ...server }: Server & { signed: unknown }, { dispatch }): Promise<Soul> => {
    try {
      const body = records.read(signedShape, signed, "The soul's file");
      const checking = sdkApi.endpoints.verifySoul.initiate({ ...server, body }, UNTRACKED);
      const { valid, reason } = await dispatch(checking).unwrap();
      if (!valid) throw new NpcError(`The soul fails verification. ${reason}`);
      const soul = records.read(soulShape, body.soul, "The soul");
      dispatch(soulNews.changed({ status: "verified", npcId: soul.npcId, reason: undefined }));
      return soul;
    } catch (error) {
      dispatch(
        soulNews.changed({ status: "rejected", npcId: undefined, reason: messageOf(error) }),
      );
      throw error;
    }
  },
);

/** Gives the NPC's id. Its persona and state are replaced, and its memories are added to. */
export const importSoul = createThunk(
  "soul/import",
  async (
    {
      npcId,
      memory,
      ...given
    }: Server & { signed: unknown; npcId?: string; memory?: MemoryEngine },
    store,
  ) => {
    const { memories, persona, state, rulesetId, ...soul } = await store
      .dispatch(verifySoul(given))
      .unwrap();
    const id = npcId ?? soul.npcId;
    if (memories.length && !memory) {
      throw new NpcError("The soul holds memories. Give a memory engine as `memory`.");
    }
    await whileWriting(store, async () => {
      await memory?.store(id, memories);
      store.dispatch(setNPCInfo({ id, persona, state, rulesetId }));
    });
    store.dispatch(soulNews.changed({ status: "imported", npcId: id }));
    return id;
  },
);
