/** Every NPC and every memory as plain JSON, for a game's own save file. No server is needed. */

import { z } from "zod";
import { NpcError } from "./errors.js";
import type { MemoryEngine } from "./ports.js";
import * as records from "./records.js";
import { createThunk, whileWriting } from "./store/index.js";
import { restored } from "./store/npc.js";
import { memoryNews } from "./store/reports.js";

const shape = z.strictObject({
  format: z.literal("offhours.npcs"),
  version: z.literal(1),
  activeId: z.string().nullable(),
  npcs: z
    .array(records.npc)
    .refine(
      (npcs) => new Set(npcs.map(({ npcId }) => npcId)).size === npcs.length,
      "Two have one id",
    ),
  memories: z.record(z.string(), z.array(records.memory)),
});

export type Snapshot = z.infer<typeof shape>;

export const snapshot = createThunk(
  "npc/snapshot",
  (given: { memory?: MemoryEngine } | undefined, store) =>
    whileWriting(store, async (): Promise<Snapshot> => {
      const { byId, activeId } = store.getState().npc;
      const memories = new Map<string, records.Memory[]>();
      for (const npcId of new Set([
        ...Object.keys(byId),
        ...((await given?.memory?.npcIds()) ?? []),
      ])) {
        const own = await given?.memory?.all(npcId);
        if (own?.length) memories.set(npcId, own);
      }
      const held = { activeId, npcs: Object.values(byId), memories: Object.fromEntries(memories) };
      return { format: "offhours.npcs", version: 1, ...structuredClone(held) };
    }),
);

/** Whatever came after the snapshot is gone, turns under way too. A bad one changes nothing. */
export const restore = createThunk(
  "npc/restore",
  async ({ save, memory }: { save: unknown; memory?: MemoryEngine }, store) => {
    const { npcs, activeId, memories } = records.read(shape, save, "The snapshot");
    const saved = new Map(Object.entries(memories));
    if (saved.size && !memory) {
      throw new NpcError("The snapshot holds memories. Give a memory engine as `memory`.");
    }
    const byId = Object.fromEntries(npcs.map((npc) => [npc.npcId, npc]));
    await whileWriting(store, async () => {
      const known = [...Object.keys({ ...store.getState().npc.byId, ...byId }), ...saved.keys()];
      for (const npcId of new Set([...known, ...((await memory?.npcIds()) ?? [])])) {
        await memory?.replace(npcId, saved.get(npcId) ?? []);
      }
      store.dispatch(restored({ byId, activeId: activeId && activeId in byId ? activeId : null }));
      store.dispatch(memoryNews.changed({ recalled: [], stored: [] }));
    });
  },
);
