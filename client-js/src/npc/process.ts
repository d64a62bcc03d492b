/** One turn of an NPC: from what it hears to a verdict that is applied, or dropped. */

import { z } from "zod";
import { messageOf, NpcError } from "./errors.js";
import * as records from "./records.js";
import { Rounds, StaleError, type Turn } from "./rounds.js";
import { runStarted } from "./store/directive.js";
import { createThunk, inTurn, type StoreAccess, whileWriting } from "./store/index.js";
import { findNpc, verdictReached } from "./store/npc.js";
import { memoryNews } from "./store/reports.js";
import type { Verdict } from "./store/verdict.js";

export interface ProcessArguments extends Omit<Turn, "npcId"> {
  /** The default is the active NPC. */
  npcId?: string;
  text: string;
  /** The default is the NPC's. An NPC that is a stored persona has none: pass `{}`. */
  persona?: records.Persona;
  context?: records.JsonObject;
  path?: "process" | "three_call";
  speaker?: records.Speaker;
  /** The NPC may pass these words on to other players. */
  shared?: boolean;
  turnId?: string;
}

const FEWEST_LINES = 8;
const STALE = "The NPC changed while it was thinking, so its answer was dropped.";

const options = z.object({
  path: z.enum(["process", "three_call"]).default("process"),
  speaker: records.speaker.optional(),
  now: records.gameTime.optional(),
});

export const processNPC = createThunk(
  "npc/process",
  async (given: ProcessArguments, store): Promise<Verdict> => {
    const npcId = checkInputs(given, store);
    const { path, speaker, now } = records.read(options, given, "The turn");
    const { text, memory, turnId = store.requestId } = given;
    const rounds = new Rounds(store, store.requestId, { ...given, npcId });
    const npcNow = () => findNpc(store.getState().npc, npcId);

    async function take(): Promise<Verdict> {
      // Only now, since the turn before this one may have changed it.
      const npc = npcNow();
      const moment = {
        observation: text,
        npcState: npc?.state ?? {},
        context: { ...given.context, ...(!memory && { memory: false }) },
        persona: given.persona ?? npc?.persona,
        rulesetId: npc?.rulesetId,
        scene: { history: dialogueWith(speaker, npc), speaker, now, turnId },
      };
      const judged = await (path === "process"
        ? rounds.byProcess(moment)
        : rounds.byThreeCalls(moment));
      const stored = judged.memoryStore.map((item) =>
        given.shared ? { ...item, shared: true } : item,
      );
      const verdict = { ...judged, memoryStore: stored, turnId, isStale: false };
      await whileWriting(store, async () => {
        // Nothing is awaited between these checks and the dispatch.
        const hasMovedOn =
          JSON.stringify(npcNow()?.state ?? {}) !== JSON.stringify(moment.npcState);
        if (rounds.isDropped || hasMovedOn) throw new StaleError();
        const heard = { speaker: "player" as const, text, partner: speaker };
        store.dispatch(verdictReached({ runId: store.requestId, npcId, heard, verdict }));
        if (!memory || !stored.length) return;
        await memory.store(npcId, stored);
        store.dispatch(memoryNews.changed({ stored }));
      });
      return verdict;
    }

    store.dispatch(runStarted({ id: store.requestId, npcId, observation: text }));
    try {
      return await inTurn(store, npcId, take);
    } catch (error) {
      if (!(error instanceof StaleError)) {
        rounds.note({ status: "failed", error: messageOf(error) });
        throw error;
      }
      const verdict = staleVerdict(turnId);
      rounds.note({ status: "dropped", verdict });
      return verdict;
    }
  },
);

/** Gives the NPC's id. */
function checkInputs(given: Partial<ProcessArguments>, { getState }: StoreAccess): string {
  const npcId = given.npcId ?? getState().npc.activeId;
  if (!given.apiUrl) throw new NpcError("Give apiUrl, the address of the Offhours server.");
  if (!given.text?.trim()) throw new NpcError("Give the text that the NPC hears.");
  if (!given.cortex) throw new NpcError("Give a cortex: the body runs the model.");
  if (!npcId) throw new NpcError("Give an npcId, or dispatch setNPCInfo to make an NPC active.");
  if (!(given.persona ?? findNpc(getState().npc, npcId)?.persona)) {
    throw new NpcError(`"${npcId}" has no persona. Give one, or {} if the server stores it.`);
  }
  return npcId;
}

/** Another speaker's lines are left out. What happened in front of everyone is not. */
function dialogueWith(speaker: records.Speaker | undefined, npc: records.Npc | undefined) {
  const lines = (npc?.history ?? [])
    .filter(({ partner }) => partner?.kind === "event" || partner?.id === speaker?.id)
    .map(({ speaker: side, partner, text, action }) => {
      const other = partner?.kind === "event" ? "" : (partner?.name ?? "The player");
      return { speaker: side === "npc" ? npc?.npcId : other, text, action };
    });
  // The start moves in steps, because the model rereads everything after a change.
  return lines.slice(Math.max(0, Math.floor(lines.length / FEWEST_LINES) - 1) * FEWEST_LINES);
}

function staleVerdict(turnId: string): Verdict {
  const nothing = { speech: "", signature: "", warnings: [], memoryStore: [], stateTransform: {} };
  return { ...nothing, valid: false, dialogue: STALE, reason: STALE, turnId, isStale: true };
}
