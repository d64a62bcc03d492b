/** One turn of an NPC: from what it hears to a verdict that is applied whole, or not at all. */

import type { JSONWebKeySet } from "jose";
import { z } from "zod";
import { messageOf, NpcError } from "./errors.js";
import { GuardedMemory } from "./memory/guarded.js";
import * as records from "./records.js";
import { Rounds, StaleError, type Turn } from "./rounds.js";
import { checkSignature, ownVerdicts } from "./signatures.js";
import { runChanged, runStarted } from "./store/directive.js";
import { findNpc, verdictReached } from "./store/npc.js";
import { memoryNews } from "./store/reports.js";
import { createThunk, inTurn, type StoreAccess, whileWriting } from "./store/thunks.js";
import type { Verdict } from "./store/verdict.js";
import { withTimeLimit } from "./waiting.js";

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
  /** The default is ten minutes, not counting the model's download. */
  timeoutMs?: number;
  signal?: AbortSignal;
  /** The server's /.well-known/jwks.json. With it, the signature is checked. */
  keys?: JSONWebKeySet;
}

const FEWEST_LINES = 8;
const MILLISECONDS = 600_000;
const STALE = "The NPC changed while it was thinking, so its answer was dropped.";

const options = z.object({
  path: z.enum(["process", "three_call"]).default("process"),
  speaker: records.speaker.optional(),
  now: records.gameTime.optional(),
  timeoutMs: z.number().positive().or(z.literal(Infinity)).optional(),
});

/** If it is rejected, nothing has changed. */
export const processNPC = createThunk(
  "npc/process",
  async (given: ProcessArguments, store): Promise<Verdict> => {
    const [id, npcId] = [store.requestId, checkInputs(given, store)];
    const { timeoutMs, path, speaker, now } = records.read(options, given, "The turn");
    const turn = { ...given, path, speaker, now, npcId, turnId: given.turnId || id };
    const [limit, signals] = [timeoutMs ?? MILLISECONDS, [store.signal, given.signal]];
    store.dispatch(runStarted({ id, npcId, observation: given.text }));
    try {
      return await withTimeLimit(limit, "The turn", signals, (signal, restart) => {
        const rounds = new Rounds({ ...store, signal }, id, turn, timeoutMs ? undefined : restart);
        return inTurn(rounds.store, npcId, () => take(rounds, turn));
      });
    } catch (error) {
      if (!(error instanceof StaleError)) {
        store.dispatch(runChanged({ id, status: "failed", error: messageOf(error) }));
        throw error;
      }
      const verdict = staleVerdict(turn.turnId);
      store.dispatch(runChanged({ id, status: "dropped", verdict }));
      return verdict;
    }
  },
);

async function take(
  rounds: Rounds,
  turn: ProcessArguments & z.infer<typeof options> & { npcId: string; turnId: string },
): Promise<Verdict> {
  const { npcId, text, speaker, now, turnId, keys } = turn;
  // Only now, since the turn before this one may have changed it.
  const npc = findNpc(rounds.store.getState().npc, npcId);
  const moment = {
    observation: text,
    npcState: npc?.state ?? {},
    context: { ...turn.context, ...(!turn.memory && { memory: false }) },
    persona: turn.persona ?? npc?.persona,
    rulesetId: npc?.rulesetId,
    scene: { history: dialogueWith(speaker, npc), speaker, now, turnId },
  };
  const judged = await (turn.path === "process"
    ? rounds.byProcess(moment)
    : rounds.byThreeCalls(moment));
  const memoryStore = judged.memoryStore.map((item) =>
    turn.shared ? { ...item, shared: true } : item,
  );
  const verdict = { ...judged, memoryStore, turnId, isStale: false };
  ownVerdicts.add(verdict);
  if (keys && verdict.valid) await checkSignature(verdict, keys, npcId, moment.npcState);
  await commit(rounds, moment.npcState, { speaker: "player", text, partner: speaker }, verdict);
  rounds.speak(verdict.speech);
  return verdict;
}

/** Memories go first, since they can fail and can be taken back. Nothing can fail after them. */
function commit(rounds: Rounds, before: records.JsonObject, heard: records.Line, verdict: Verdict) {
  const { store, runId } = rounds;
  const { npcId, memory } = rounds.turn;

  function checkNotStale(): void {
    rounds.checkNotDropped();
    const state = findNpc(store.getState().npc, npcId)?.state ?? {};
    if (JSON.stringify(state) !== JSON.stringify(before)) throw new StaleError();
  }

  function apply(): void {
    checkNotStale();
    store.dispatch(verdictReached({ runId, npcId, heard, verdict }));
  }

  return whileWriting(store, async () => {
    if (!memory || !verdict.memoryStore.length) return apply();
    checkNotStale();
    await new GuardedMemory(store, memory).store(npcId, verdict.memoryStore, apply);
    store.dispatch(memoryNews.changed({ stored: verdict.memoryStore }));
  });
}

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
    .map(({ speaker: side, partner, text, action, refused }) => {
      const other = partner?.kind === "event" ? "" : (partner?.name ?? "The player");
      return { speaker: side === "npc" ? npc?.npcId : other, text, action, refused };
    });
  // The start moves in steps, because the model rereads everything after a change.
  return lines.slice(Math.max(0, Math.floor(lines.length / FEWEST_LINES) - 1) * FEWEST_LINES);
}

function staleVerdict(turnId: string): Verdict {
  const nothing = { speech: "", signature: "", warnings: [], memoryStore: [], stateTransform: {} };
  return { ...nothing, valid: false, dialogue: STALE, reason: STALE, turnId, isStale: true };
}
