/** What a game tells an NPC, or takes from it. Neither needs a model or the server. */

import { z } from "zod";
import { NpcError } from "../errors.js";
import type { MemoryEngine } from "../ports.js";
import { EVENT, gameTime, type Line, type Memory, read, speaker } from "../records.js";
import { findNpc, forgot } from "../store/npc.js";
import { memoryNews } from "../store/reports.js";
import { createThunk, whileWriting } from "../store/thunks.js";
import { GuardedMemory } from "./guarded.js";

const observation = z.object({
  npcId: z.string().min(1),
  text: z.string().max(8000).regex(/\S/, "It is empty"),
  speaker: speaker.prefault(EVENT),
  now: gameTime.optional(),
  importance: z.number().min(0).max(1).default(0.75),
  /** By default, only a player's words are private. */
  shared: z.boolean().optional(),
});

export type Observation = z.input<typeof observation> & { memory: MemoryEngine };

export interface Forgetting {
  npcId: string;
  memory?: MemoryEngine;
  speakerId?: string;
  containing?: string;
}

/** The NPC learns something, and says nothing. */
export const observe = createThunk("memory/observe", async (given: Observation, store) => {
  if (!given.memory) throw new NpcError("Give a memory engine as `memory`.");
  const { npcId, text, speaker, now, importance, shared } = read(
    observation,
    given,
    "The observation",
  );
  const name = speaker.name ?? (speaker.kind === "player" ? "The player" : speaker.id);
  const learned: Memory = {
    ...(speaker.kind === "event"
      ? { text, type: "event" }
      : { text: `${name} said: "${text}"`, type: "observation" }),
    importance,
    speakerId: speaker.id,
    ...((shared ?? speaker.kind !== "player") && { shared: true }),
    ...(now && { at: now }),
  };
  await whileWriting(store, () => new GuardedMemory(store, given.memory).store(npcId, [learned]));
  store.dispatch(memoryNews.changed({ stored: [learned] }));
  return learned;
});

/** Everything, or what fits both filters, goes. Gives the number of memories that went. */
export const forget = createThunk("memory/forget", (given: Forgetting, store) =>
  whileWriting(store, async () => {
    const { npcId, speakerId, containing = "" } = given;
    const memory = given.memory && new GuardedMemory(store, given.memory);
    const goes = (source: string | undefined, text: string) =>
      (speakerId ?? source) === source && text.toLowerCase().includes(containing.toLowerCase());
    const lines = findNpc(store.getState().npc, npcId)?.history ?? [];
    // A line goes with its answer, which may repeat it in other words.
    const history = exchangesOf(lines)
      .filter((exchange) => !exchange.some(({ partner, text }) => goes(partner?.id, text)))
      .flat();
    store.dispatch(forgot({ id: npcId, history }));
    store.dispatch(memoryNews.changed({ recalled: [], stored: [] }));
    const before = (await memory?.all(npcId)) ?? [];
    const kept = before.filter((item) => !goes(item.speakerId, item.text));
    await memory?.replace(npcId, kept);
    return before.length - kept.length;
  }),
);

/** Each line that the NPC heard, with its answer if it gave one. */
function exchangesOf(history: Line[]): Line[][] {
  const exchanges: Line[][] = [];
  for (const line of history) {
    if (line.speaker === "player" || !exchanges.length) exchanges.push([]);
    exchanges.at(-1)?.push(line);
  }
  return exchanges;
}
