/** An NPC as one document, which the mind signs. */

import { z } from "zod";
import { messageOf, NpcError } from "./errors.js";
import { GuardedMemory } from "./memory/guarded.js";
import type { MemoryEngine } from "./ports.js";
import * as records from "./records.js";
import { sdkApi, type Server, UNTRACKED } from "./store/api.js";
import { requireNpc, setNPCInfo } from "./store/npc.js";
import { soulNews } from "./store/reports.js";
import { answerTo, createThunk, whileWriting } from "./store/thunks.js";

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
    const soul = await whileWriting(store, async (): Promise<Soul> => {
      const { persona, state, rulesetId } = requireNpc(store.getState().npc, npcId);
      const memories = memory ? await new GuardedMemory(store, memory).all(npcId) : [];
      return { version: 1, npcId, persona, state, rulesetId, memories };
    });
    const signing = sdkApi.endpoints.signSoul.initiate({ ...server, body: { soul } }, UNTRACKED);
    const { signature } = await answerTo(store, signing);
    store.dispatch(soulNews.changed({ status: "exported", npcId, reason: undefined }));
    return { soul, signature };
  },
);

/** Gives the soul, if this server signed it as it stands. */
export const verifySoul = createThunk(
  "soul/verify",
  async ({ signed, ...server }: Server & { signed: unknown }, store): Promise<Soul> => {
    const { dispatch } = store;
    try {
      const body = records.read(signedShape, signed, "The soul's file");
      const checking = sdkApi.endpoints.verifySoul.initiate({ ...server, body }, UNTRACKED);
      const { valid, reason } = await answerTo(store, checking);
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
      .dispatch(verifySoul(given, store))
      .unwrap();
    const id = npcId ?? soul.npcId;
    if (memories.length && !memory) {
      throw new NpcError("The soul holds memories. Give a memory engine as `memory`.");
    }
    await whileWriting(store, async () => {
      if (memory) await new GuardedMemory(store, memory).store(id, memories);
      store.dispatch(setNPCInfo({ id, persona, state, rulesetId }));
    });
    store.dispatch(soulNews.changed({ status: "imported", npcId: id }));
    return id;
  },
);
