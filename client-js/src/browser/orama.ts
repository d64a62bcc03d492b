import { NpcError, notInstalled } from "../npc/errors.js";
import { type Embedder, identityOf, type MemoryEngine } from "../npc/ports.js";
import type { Memory } from "../npc/records.js";
import { lazily, Queues } from "../npc/waiting.js";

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

  async function add(npcId: string, memories: Memory[], vectors = new Map<string, number[]>()) {
    const known = byNpc.get(npcId) ?? new Map<string, Kept>();
    byNpc.set(npcId, known);
    for (const memory of memories) {
      if (known.has(identityOf(memory))) continue;
      const vector = vectors.get(memory.text) ?? (await embed(memory.text));
      const { orama, index } = await open(vector.length);
      const id = await orama.insert(index, { owner: npcId, vector });
      known.set(identityOf(memory), { memory, vector, id });
    }
  }

  return {
    async recall(npcId, query, limit, threshold) {
      const memories = new Map(keptBy(npcId).map(({ id, memory }) => [id, memory]));
      if (!memories.size) return [];
      const value = await embed(query);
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
    store: (npcId, memories) => queues.run(npcId, () => add(npcId, memories)),
    replace: (npcId, memories) =>
      queues.run(npcId, async () => {
        const before = keptBy(npcId);
        byNpc.delete(npcId);
        for (const { id, vector } of before) {
          const { orama, index } = await open(vector.length);
          await orama.remove(index, id);
        }
        await add(
          npcId,
          memories,
          new Map(before.map(({ memory, vector }) => [memory.text, vector])),
        );
      }),
    all: async (npcId) => keptBy(npcId).map(({ memory }) => memory),
    npcIds: async () => [...byNpc].filter(([, known]) => known.size).map(([npcId]) => npcId),
  };
}
