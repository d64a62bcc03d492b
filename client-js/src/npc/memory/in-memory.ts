import { type Embedder, identityOf, type MemoryEngine } from "../ports.js";
import type { Memory } from "../records.js";

type Vector = Map<string | number, number>;

/** Memories that last as long as the process. With no embedder, similar means sharing words. */
export function createInMemory(embed?: Embedder): MemoryEngine {
  const byNpc = new Map<string, Map<string, [Memory, Vector]>>();
  const entriesOf = (npcId: string) => [...(byNpc.get(npcId)?.values() ?? [])];

  async function unitVector(text: string): Promise<Vector> {
    const vector: Vector = new Map((await embed?.(text))?.entries());
    for (const word of embed ? [] : (text.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? [])) {
      vector.set(word, (vector.get(word) ?? 0) + 1);
    }
    const length = Math.hypot(...vector.values()) || 1;
    return new Map([...vector].map(([key, weight]) => [key, weight / length]));
  }

  async function keep(npcId: string, memories: Memory[]): Promise<void> {
    const vectors = new Map(entriesOf(npcId).map(([{ text }, vector]) => [text, vector]));
    const kept = new Map<string, [Memory, Vector]>();
    for (const memory of memories) {
      const vector = vectors.get(memory.text) ?? (await unitVector(memory.text));
      if (!kept.has(identityOf(memory))) kept.set(identityOf(memory), [memory, vector]);
    }
    byNpc.set(npcId, kept);
  }

  return {
    async recall(npcId, query, limit, threshold) {
      const wanted = [...(await unitVector(query))];
      return entriesOf(npcId)
        .map(([memory, vector]) => ({
          ...memory,
          similarity: wanted.reduce(
            (sum, [key, weight]) => sum + weight * (vector.get(key) ?? 0),
            0,
          ),
        }))
        .filter(({ similarity }) => similarity >= threshold)
        .sort((one, other) => other.similarity - one.similarity)
        .slice(0, limit);
    },
    store: (npcId, memories) =>
      keep(npcId, [...entriesOf(npcId).map(([memory]) => memory), ...memories]),
    replace: keep,
    all: async (npcId) => entriesOf(npcId).map(([memory]) => memory),
    npcIds: async () => [...byNpc].filter(([, kept]) => kept.size).map(([npcId]) => npcId),
  };
}
