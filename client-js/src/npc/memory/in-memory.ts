import { type Embedder, identityOf, type MemoryEngine } from "../ports.js";
import type { Memory } from "../records.js";
import { unlessAborted } from "../waiting.js";

type Vector = Map<string | number, number>;

/** Memories that last as long as the process. With no embedder, similar means sharing words. */
export function createInMemory(embed?: Embedder): MemoryEngine {
  const byNpc = new Map<string, Map<string, [Memory, Vector]>>();
  const entriesOf = (npcId: string) => [...(byNpc.get(npcId)?.values() ?? [])];

  async function unitVector(text: string, signal?: AbortSignal): Promise<Vector> {
    const vector: Vector = new Map((await unlessAborted(embed?.(text), signal))?.entries());
    for (const word of embed ? [] : (text.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? [])) {
      vector.set(word, (vector.get(word) ?? 0) + 1);
    }
    const length = Math.hypot(...vector.values()) || 1;
    return new Map([...vector].map(([key, weight]) => [key, weight / length]));
  }

  async function withVectors(npcId: string, memories: Memory[], signal?: AbortSignal) {
    const known = new Map(entriesOf(npcId).map(([{ text }, vector]) => [text, vector]));
    const entries: [Memory, Vector][] = [];
    for (const memory of memories) {
      entries.push([memory, known.get(memory.text) ?? (await unitVector(memory.text, signal))]);
    }
    return entries;
  }

  function keep(npcId: string, entries: [Memory, Vector][]): void {
    const kept = new Map<string, [Memory, Vector]>();
    for (const entry of entries) {
      if (!kept.has(identityOf(entry[0]))) kept.set(identityOf(entry[0]), entry);
    }
    byNpc.set(npcId, kept);
  }

  return {
    async recall(npcId, query, limit, threshold, signal) {
      const wanted = [...(await unitVector(query, signal))];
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
    async store(npcId, memories, signal) {
      const added = await withVectors(npcId, memories, signal);
      keep(npcId, [...entriesOf(npcId), ...added]);
    },
    replace: async (npcId, memories, signal) =>
      keep(npcId, await withVectors(npcId, memories, signal)),
    all: async (npcId) => entriesOf(npcId).map(([memory]) => memory),
    npcIds: async () => [...byNpc].filter(([, kept]) => kept.size).map(([npcId]) => npcId),
  };
}
