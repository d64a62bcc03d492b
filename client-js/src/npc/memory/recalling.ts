/** Which of an NPC's memories answer the mind's query. */

import type { Schemas } from "../../rest/types.js";
import { identityOf, type MemoryEngine } from "../ports.js";
import type { GameTime, Memory } from "../records.js";
import { type StoreAccess, whileWriting } from "../store/thunks.js";
import { GuardedMemory } from "./guarded.js";

const UNFORGETTABLE = 0.9;
const JUST_NOW = 30;
const DAY = 1440;

function minutesOf({ day, time }: GameTime): number {
  const [hour = 0, minute = 0] = time.split(":").map(Number);
  return day * DAY + hour * 60 + minute;
}

/** What is like the query, and whatever the query, what matters most or has just happened. */
export async function recallFor(
  store: StoreAccess,
  given: MemoryEngine,
  npcId: string,
  { query, limit, threshold, speakerId }: Schemas["MemoryRecall"],
  now?: GameTime,
): Promise<Memory[]> {
  const age = ({ at }: Memory) => (now && at ? Math.abs(minutesOf(now) - minutesOf(at)) : DAY);
  const weigh = (memory: Memory) =>
    (memory.similarity ?? 0) + 0.75 * memory.importance + 0.2 / (1 + age(memory) / DAY);

  const engine = new GuardedMemory(store, given);
  const everything = await whileWriting(store, () => engine.all(npcId));
  // A slow embedder must not hold up a save.
  const similar = await engine.recall(npcId, query, everything.length || 1, threshold);
  const onItsMind = everything.filter(
    (memory) =>
      memory.importance >= UNFORGETTABLE || (memory.type === "event" && age(memory) <= JUST_NOW),
  );
  const found = new Map([...onItsMind, ...similar].map((memory) => [identityOf(memory), memory]));
  const seen = new Set<string>();
  return [...found.values()]
    .filter((memory) => memory.shared || !memory.speakerId || memory.speakerId === speakerId)
    .sort((one, other) => weigh(other) - weigh(one))
    .filter(({ text }) => !seen.has(text) && seen.add(text))
    .slice(0, limit);
}
