/** Every NPC and every memory as plain JSON, for a game's own save file. No server is needed. */

import { z } from "zod";
import { NpcError, tellingPlayer } from "./errors.js";
import { GuardedMemory } from "./memory/guarded.js";
import type { MemoryEngine } from "./ports.js";
import * as records from "./records.js";
import { restored } from "./store/npc.js";
import { memoryNews } from "./store/reports.js";
import { createThunk, whileWriting } from "./store/thunks.js";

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
type ByNpc = Map<string, records.Memory[]>;

export const snapshot = createThunk(
  "npc/snapshot",
  (given: { memory?: MemoryEngine } | undefined, store) =>
    whileWriting(store, async (): Promise<Snapshot> => {
      const { byId, activeId } = store.getState().npc;
      const engine = given?.memory && new GuardedMemory(store, given.memory);
      const everyones = engine ? await memoriesOf(engine, Object.keys(byId)) : [];
      const memories = [...everyones].filter(([, own]) => own.length);
      const held = { activeId, npcs: Object.values(byId), memories: Object.fromEntries(memories) };
      return { format: "offhours.npcs", version: 1, ...structuredClone(held) };
    }),
);

/** Whatever came after the snapshot is gone, turns under way too. A bad one changes nothing. */
export const restore = createThunk(
  "npc/restore",
  async ({ save, memory }: { save: unknown; memory?: MemoryEngine }, store) => {
    const { npcs, activeId, memories } = readSave(save);
    const saved = new Map(Object.entries(memories));
    if (saved.size && !memory) {
      throw new NpcError("The snapshot holds memories. Give a memory engine as `memory`.");
    }
    const byId = Object.fromEntries(npcs.map((npc) => [npc.npcId, npc]));
    await whileWriting(store, async () => {
      const known = [...Object.keys({ ...store.getState().npc.byId, ...byId }), ...saved.keys()];
      const engine = memory && new GuardedMemory(store, memory);
      if (engine) await replaceAll(engine, await memoriesOf(engine, known), saved);
      store.dispatch(restored({ byId, activeId: activeId && activeId in byId ? activeId : null }));
      store.dispatch(memoryNews.changed({ recalled: [], stored: [] }));
    });
  },
);

function readSave(save: unknown): Snapshot {
  try {
    return records.read(shape, save, "The snapshot");
  } catch (error) {
    return tellingPlayer("This save cannot be loaded.")(error);
  }
}

async function memoriesOf(engine: GuardedMemory, known: string[]): Promise<ByNpc> {
  const memories: ByNpc = new Map();
  for (const npcId of new Set([...known, ...(await engine.npcIds())])) {
    memories.set(npcId, await engine.all(npcId));
  }
  return memories;
}

async function replaceAll(engine: GuardedMemory, before: ByNpc, after: ByNpc): Promise<void> {
  try {
    // Adding comes first. It needs the embedder, and can be undone without it.
    for (const [npcId, memories] of after) await engine.store(npcId, memories);
    for (const npcId of before.keys()) await engine.replace(npcId, after.get(npcId) ?? []);
  } catch (error) {
    for (const [npcId, memories] of before) {
      await Promise.allSettled([engine.undoing.replace(npcId, memories)]);
    }
    throw error;
  }
}
