/** The protocol's rounds: asking the mind, and doing as it says. */

import type { Schemas } from "../rest/types.js";
import { spokenSoFar } from "./cortex/speech.js";
import { messageOf, NpcError } from "./errors.js";
import { recallFor } from "./memory/recalling.js";
import type { Cortex, MemoryEngine } from "./ports.js";
import type { GameTime, Memory } from "./records.js";
import { sdkApi, type Server, UNTRACKED } from "./store/api.js";
import { type Run, runChanged } from "./store/directive.js";
import { createThunk, type StoreAccess, whileWriting } from "./store/index.js";
import { cortexNews, memoryNews } from "./store/reports.js";
import type { Verdict } from "./store/verdict.js";

type Moment = Schemas["DirectiveRequest"];
type Judged = Omit<Verdict, "turnId" | "isStale">;

export interface Turn extends Server {
  npcId: string;
  cortex: Cortex;
  memory?: MemoryEngine;
  now?: GameTime;
  onSpeech?: (words: string) => void;
}

const MOST_REQUESTS = 8;

export class StaleError extends Error {}

/** `processNPC` does this by itself. Dispatch it early to show a loading screen instead. */
export const loadCortex = createThunk(
  "cortex/load",
  async (cortex: Cortex, { dispatch, getState }) => {
    const report = (progress: number) =>
      void dispatch(cortexNews.changed({ status: "loading", progress }));
    if (["idle", "failed"].includes(getState().cortex.status)) report(0);
    try {
      await cortex.init(report);
    } catch (error) {
      dispatch(cortexNews.changed({ status: "failed", error: messageOf(error) }));
      throw error;
    }
    dispatch(cortexNews.changed({ status: "ready", progress: 1, error: undefined }));
  },
);

export class Rounds {
  private spoken = "";

  constructor(
    private readonly store: StoreAccess & { signal: AbortSignal },
    private readonly runId: string,
    private readonly turn: Turn,
  ) {}

  note(changes: Partial<Run>): void {
    this.store.dispatch(runChanged({ ...changes, id: this.runId }));
  }

  get isDropped(): boolean {
    const run = this.store.getState().directive.runs.find(({ id }) => id === this.runId);
    return !run || run.status === "dropped" || this.store.signal.aborted;
  }

  async byProcess(moment: Moment): Promise<Judged> {
    let body: Schemas["ProcessRequest"] = { tape: moment };
    for (let request = 0; request < MOST_REQUESTS; request++) {
      const step = sdkApi.endpoints.process.initiate(this.call(body), UNTRACKED);
      const { instruction, tape } = await this.store.dispatch(step).unwrap();
      if (instruction.type === "Finalize")
        return this.conclude(instruction, instruction.stateTransform);
      body = { tape, lastResult: await this.obey(instruction, moment) };
    }
    throw new NpcError(`The mind gave no verdict in ${MOST_REQUESTS} requests.`);
  }

  async byThreeCalls(moment: Moment): Promise<Judged> {
    const { dispatch } = this.store;
    const { directive, context, verdict } = sdkApi.endpoints;
    const { memoryRecall } = await dispatch(
      directive.initiate(this.call(moment), UNTRACKED),
    ).unwrap();
    const recalled = { ...moment, memories: await this.recall(memoryRecall) };
    const inference = await dispatch(context.initiate(this.call(recalled), UNTRACKED)).unwrap();
    const written = { ...moment, generatedOutput: await this.infer(inference) };
    const judged = await dispatch(verdict.initiate(this.call(written), UNTRACKED)).unwrap();
    const warnings = [...inference.warnings, ...judged.warnings];
    return this.conclude({ ...judged, warnings }, judged.stateDelta);
  }

  private call<Body>(body: Body) {
    const { apiUrl, apiKey, npcId } = this.turn;
    return { apiUrl, apiKey, npcId, body };
  }

  private async obey(
    instruction: Schemas["ProcessResponse"]["instruction"],
    { persona, npcState }: Moment,
  ): Promise<Schemas["ProcessRequest"]["lastResult"]> {
    switch (instruction.type) {
      case "IdentifyActor":
        return {
          type: "IdentifyActorResult",
          actor: { npcId: this.turn.npcId, persona, data: npcState },
        };
      case "QueryVector":
        return { type: "QueryVectorResult", memories: await this.recall(instruction) };
      case "ExecuteInference":
        return { type: "ExecuteInferenceResult", generatedOutput: await this.infer(instruction) };
    }
    throw new NpcError(`This client does not know the instruction ${instruction.type}.`);
  }

  private async recall(recall: Schemas["MemoryRecall"]): Promise<Memory[]> {
    const { memory, npcId, now } = this.turn;
    if (!memory) return [];
    this.note({ recall });
    const recalled = await whileWriting(this.store, () => recallFor(memory, npcId, recall, now));
    this.store.dispatch(memoryNews.changed({ recalled }));
    return recalled;
  }

  private async infer({ prompt, messages, constraints }: Schemas["Inference"]): Promise<string> {
    const { dispatch, signal } = this.store;
    if (this.isDropped) throw new StaleError();
    this.note({ prompt });
    await dispatch(loadCortex(this.turn.cortex)).unwrap();
    dispatch(cortexNews.changed({ status: "thinking" }));
    let output = "";
    const onToken =
      this.turn.onSpeech && ((piece: string) => this.speak(spokenSoFar((output += piece))));
    try {
      output = await this.turn.cortex.complete(prompt, {
        ...constraints,
        messages,
        onToken,
        signal,
      });
    } catch (error) {
      dispatch(
        cortexNews.changed(
          signal.aborted ? { status: "ready" } : { status: "failed", error: messageOf(error) },
        ),
      );
      throw error;
    }
    dispatch(cortexNews.changed({ status: "ready" }));
    return output;
  }

  private speak(words: string): void {
    if (!this.turn.onSpeech || this.isDropped) return;
    if (words === this.spoken || !words.startsWith(this.spoken)) return;
    const added = words.slice(this.spoken.length);
    this.note({ speech: (this.spoken = words) });
    this.turn.onSpeech(added);
  }

  private conclude(
    wire: Omit<Schemas["VerdictResponse"], "stateDelta">,
    stateTransform: Verdict["stateTransform"],
  ): Judged {
    // The server leaves out what is null, which its types cannot say.
    const { valid, dialogue, speech, reason, warnings, signature, action, memoryStore } =
      wire as Judged;
    this.speak(speech);
    return {
      valid,
      dialogue,
      speech,
      reason,
      warnings,
      signature,
      action,
      memoryStore,
      stateTransform,
    };
  }
}
