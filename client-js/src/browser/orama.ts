import { NpcError, notInstalled } from "../npc/errors.js";
import { type Embedder, identityOf, type MemoryEngine } from "../npc/ports.js";
import type { Memory } from "../npc/records.js";
import { lazily, Queues, unlessAborted } from "../npc/waiting.js";

interface Kept {
  memory: Memory;
  vector: number[];
  /** Orama's. */
  id: string;
}

/** Memories that last as long as the tab. Keep a `snapshot` to have them longer. */
export function createOramaMemory(embed: Embedder): MemoryEngine {
  if (!embed) throw new NpcError("Give an embedder, such as createBrowserEmbedder's.");
  const byNpc = new Map<string, Map<string, Kept>>();
  const keptBy = (npcId: string) => [...(byNpc.get(npcId)?.values() ?? [])];
  const queues = new Queues();
  const open = lazily(async (width: number) => {
    const orama = await import("@orama/orama").catch(notInstalled("@orama/orama"));
    return {
      orama,
      index: orama.create({ schema: { owner: "enum", vector: `vector[${width}]` } as const }),
    };
  });

  /** Afterwards the NPC has these. Everything is embedded before anything changes. */
  async function keep(npcId: string, memories: Memory[], signal?: AbortSignal) {
    const before = byNpc.get(npcId) ?? new Map<string, Kept>();
    const vectors = new Map(keptBy(npcId).map(({ memory, vector }) => [memory.text, vector]));
    for (const { text } of memories) {
      if (!vectors.has(text)) vectors.set(text, await unlessAborted(embed(text), signal));
    }
    const [first] = vectors.values();
    if (!first) return;
    const { orama, index } = await unlessAborted(open(first.length), signal);
    const after = new Map<string, Kept>();
    for (const memory of memories) {
      const [identity, vector = []] = [identityOf(memory), vectors.get(memory.text)];
      if (after.has(identity)) continue;
      const id = before.get(identity)?.id ?? (await orama.insert(index, { owner: npcId, vector }));
      after.set(identity, { memory, vector, id });
    }
    byNpc.set(npcId, after);
    for (const [identity, { id }] of before) {
      if (!after.has(identity)) await orama.remove(index, id);
    }
  }

  const all = (npcId: string) => keptBy(npcId).map(({ memory }) => memory);

  return {
    async recall(npcId, query, limit, threshold, signal) {
      const memories = new Map(keptBy(npcId).map(({ id, memory }) => [id, memory]));
      if (!memories.size) return [];
      const value = await unlessAborted(embed(query), signal);
      const { orama, index } = await open(value.length);
      const { hits } = await orama.search(index, {
        mode: "vector",
        vector: { value, property: "vector" },
        where: { owner: { eq: npcId } },
        // Its default would drop good matches.
        similarity: threshold,
        includeVectors: true,
        limit,
      });
      return hits.flatMap(({ id, score }) => {
        const memory = memories.get(id);
        return memory ? { ...memory, similarity: score } : [];
      });
    },
    store: (npcId, memories, signal) =>
      queues.run(npcId, () => keep(npcId, [...all(npcId), ...memories], signal), signal),
    replace: (npcId, memories, signal) =>
      queues.run(npcId, () => keep(npcId, memories, signal), signal),
    all: async (npcId) => all(npcId),
    npcIds: async () => [...byNpc].filter(([, known]) => known.size).map(([npcId]) => npcId),
  };
}
