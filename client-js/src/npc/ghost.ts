/** Unattended play-tests, on copies of NPCs. */

import canonical from "fast-json-stable-stringify";
import { z } from "zod";
import { load } from "./cortex/loading.js";
import { NpcError } from "./errors.js";
import { GuardedMemory } from "./memory/guarded.js";
import { createInMemory } from "./memory/in-memory.js";
import type { Cortex, MemoryEngine } from "./ports.js";
import { processNPC } from "./process.js";
import * as records from "./records.js";
import type { Server } from "./store/api.js";
import { createSDKStore, type SDKState } from "./store/index.js";
import { findNpc, requireNpc, restored, setNPCInfo, updateNPCState } from "./store/npc.js";
import { ghostNews, type GhostResult } from "./store/reports.js";
import { createThunk, whileWriting } from "./store/thunks.js";
import type { Verdict } from "./store/verdict.js";

const phrase = z.string().min(1);
const phrases = z.union([phrase.transform((one) => [one]), z.array(phrase)]).default([]);
// An unknown field is refused: a misspelt expectation would otherwise always pass.
const expectation = z.strictObject({
  valid: z.boolean().default(true),
  action: z.string().nullable().optional(),
  dialogueContains: phrases,
  dialogueContainsAny: phrases,
  dialogueLacks: phrases,
  state: records.jsonObject.default({}),
});
const step = z.strictObject({
  observation: z.string().regex(/\S/, "It is empty"),
  npcId: z.string().optional(),
  speaker: records.speaker.optional(),
  now: records.gameTime.optional(),
  state: records.jsonObject.default({}),
  label: z.string().optional(),
  expect: expectation.prefault({}),
});
const suiteShape = records.identity.partial().extend({ steps: z.array(step).min(1) });

export type Suite = z.input<typeof suiteShape>;

export interface GhostArguments extends Server {
  suite: Suite;
  cortex: Cortex;
  /** It is only read. */
  memory?: MemoryEngine;
  /** Where the copies remember. The default matches by words, so give one with your embedder. */
  scratch?: MemoryEngine;
}

export const runGhost = createThunk("ghost/run", async (given: GhostArguments, store) => {
  const { apiUrl, apiKey, cortex, scratch = createInMemory() } = given;
  const suite = records.read(suiteShape, given.suite, "The suite");
  let npcId = suite.npcId ?? store.getState().npc.activeId;
  if (!npcId) throw new NpcError("Give the suite an npcId, or make an NPC active.");
  const copy = copyOf(store.getState(), npcId, suite);
  const results: GhostResult[] = [];
  store.dispatch(ghostNews.changed({ status: "running", total: suite.steps.length, results: [] }));
  try {
    await load(store, cortex);
    const memory = given.memory && new GuardedMemory(store, given.memory);
    for (const id of new Set([npcId, ...suite.steps.flatMap((one) => one.npcId ?? [])])) {
      const known = memory ? await whileWriting(store, () => memory.all(id)) : [];
      await new GuardedMemory({ ...copy, signal: store.signal }, scratch).store(id, known);
    }
    let speaker, now;
    for (const { observation, label, state, expect, ...scene } of suite.steps) {
      npcId = scene.npcId ?? npcId;
      speaker = scene.speaker ?? speaker;
      now = scene.now ?? now;
      copy.dispatch(updateNPCState({ id: npcId, changes: state }));
      const turn = {
        apiUrl,
        apiKey,
        cortex,
        memory: scratch,
        npcId,
        text: observation,
        speaker,
        now,
      };
      const verdict = await copy.dispatch(processNPC(turn, store)).unwrap();
      const failures = [
        ...failuresOf(expect, verdict, requireNpc(copy.getState().npc, npcId).state),
      ];
      results.push({ observation, label, verdict, failures });
      store.dispatch(ghostNews.changed({ results: [...results] }));
    }
  } finally {
    const passed = results.filter(({ failures }) => !failures.length).length;
    store.dispatch(
      ghostNews.changed({ status: passed === suite.steps.length ? "passed" : "failed" }),
    );
  }
  return store.getState().ghost;
});

function copyOf({ npc: npcs }: SDKState, id: string, suite: z.infer<typeof suiteShape>) {
  const [copy, npc] = [createSDKStore(), findNpc(npcs, id)];
  const [persona, rulesetId] = [suite.persona ?? npc?.persona, suite.rulesetId ?? npc?.rulesetId];
  copy.dispatch(restored(npcs));
  copy.dispatch(setNPCInfo({ id, persona, rulesetId, state: { ...npc?.state, ...suite.state } }));
  return copy;
}

function* failuresOf(
  expect: z.infer<typeof expectation>,
  verdict: Verdict,
  state: records.JsonObject,
) {
  if (verdict.valid !== expect.valid) {
    yield verdict.valid ? "The verdict is valid." : `Blocked: ${verdict.dialogue}`;
  }
  const action = verdict.action?.type ?? null;
  if (expect.action !== undefined && expect.action !== action) {
    yield `Expected ${expect.action ?? "no action"}, got ${action ?? "no action"}.`;
  }
  const isSaid = (words: string) => verdict.dialogue.toLowerCase().includes(words.toLowerCase());
  for (const words of expect.dialogueContains)
    if (!isSaid(words)) yield `The dialogue lacks "${words}".`;
  for (const words of expect.dialogueLacks)
    if (isSaid(words)) yield `The dialogue contains "${words}".`;
  if (expect.dialogueContainsAny.length && !expect.dialogueContainsAny.some(isSaid)) {
    yield `The dialogue has none of: ${expect.dialogueContainsAny.join(", ")}.`;
  }
  for (const [name, value] of Object.entries(expect.state)) {
    const [wanted, actual] = [canonical(value), canonical(state[name] ?? null)];
    if (wanted !== actual) yield `Expected ${name} to be ${wanted}, got ${actual}.`;
  }
}
