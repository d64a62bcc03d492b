/** The protocol's rounds: asking the mind, and doing as it says. */

import type { Schemas } from "../rest/types.js";
import { load } from "./cortex/loading.js";
import { mayAct, spokenSoFar } from "./cortex/speech.js";
import { messageOf, NpcError, tell, tellingPlayer } from "./errors.js";
import { recallFor } from "./memory/recalling.js";
import type { Cortex, MemoryEngine } from "./ports.js";
import type { GameTime, Memory } from "./records.js";
import { sdkApi, type Server, UNTRACKED } from "./store/api.js";
import { type Run, runChanged } from "./store/directive.js";
import { cortexNews, type CortexSlice, memoryNews } from "./store/reports.js";
import { answerTo, type StoreAccess } from "./store/thunks.js";
import type { Verdict } from "./store/verdict.js";
import { unlessAborted } from "./waiting.js";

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

export class Rounds {
  private spoken = "";

  constructor(
    readonly store: StoreAccess,
    readonly runId: string,
    readonly turn: Turn,
    private readonly onDownload?: () => void,
  ) {}

  checkNotDropped(): void {
    this.store.signal.throwIfAborted();
    if (this.isDropped) throw new StaleError();
  }

  speak(words: string): void {
    if (!this.turn.onSpeech || words === this.spoken || !words.startsWith(this.spoken)) return;
    const added = words.slice(this.spoken.length);
    tell(() => {
      this.note({ speech: (this.spoken = words) });
      this.turn.onSpeech?.(added);
    });
  }

  async byProcess(moment: Moment): Promise<Judged> {
    let body: Schemas["ProcessRequest"] = { tape: moment };
    for (let request = 0; request < MOST_REQUESTS; request++) {
      const step = sdkApi.endpoints.process.initiate(this.call(body), UNTRACKED);
      const { instruction, tape }: Schemas["ProcessResponse"] = await answerTo(this.store, step);
      if (instruction.type === "Finalize") return toJudged(instruction, instruction.stateTransform);
      body = { tape, lastResult: await this.obey(instruction, moment) };
    }
    throw new NpcError(`The mind gave no verdict in ${MOST_REQUESTS} requests.`);
  }

  async byThreeCalls(moment: Moment): Promise<Judged> {
    const { store } = this;
    const { directive, context, verdict } = sdkApi.endpoints;
    const wanted = await answerTo(store, directive.initiate(this.call(moment), UNTRACKED));
    const recalled = { ...moment, memories: await this.recall(wanted.memoryRecall) };
    const inference = await answerTo(store, context.initiate(this.call(recalled), UNTRACKED));
    const judge = (outputs: { generatedOutput: string; firstOutput?: string }) =>
      answerTo(store, verdict.initiate(this.call({ ...recalled, ...outputs }), UNTRACKED));
    const firstOutput = await this.infer(inference, false);
    let judged = await judge({ generatedOutput: firstOutput });
    if (judged.retry) {
      judged = await judge({ firstOutput, generatedOutput: await this.infer(judged.retry, true) });
    }
    const warnings = [...inference.warnings, ...judged.warnings];
    return toJudged({ ...judged, warnings }, judged.stateDelta);
  }

  private get isDropped(): boolean {
    const run = this.store.getState().directive.runs.find(({ id }) => id === this.runId);
    return run?.status !== "running" || this.store.signal.aborted;
  }

  private note(changes: Partial<Run>): void {
    this.store.dispatch(runChanged({ ...changes, id: this.runId }));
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
        return {
          type: "ExecuteInferenceResult",
          generatedOutput: await this.infer(instruction, Boolean(instruction.retry)),
        };
    }
    throw new NpcError(`This client does not know the instruction ${instruction.type}.`);
  }

  private async recall(recall: Schemas["MemoryRecall"]): Promise<Memory[]> {
    const { memory, npcId, now } = this.turn;
    if (!memory) return [];
    this.note({ recall });
    const recalled = await recallFor(this.store, memory, npcId, recall, now);
    this.checkNotDropped();
    this.store.dispatch(memoryNews.changed({ recalled }));
    return recalled;
  }

  private async infer(inference: Schemas["Inference"], isRetry: boolean): Promise<string> {
    const { dispatch, signal } = this.store;
    this.checkNotDropped();
    this.note({ prompt: inference.prompt });
    await load(this.store, this.turn.cortex, this.onDownload);
    dispatch(cortexNews.changed({ status: "thinking" }));
    let outcome: Partial<CortexSlice> = { status: "ready" };
    try {
      return await unlessAborted(this.complete(inference, isRetry), signal);
    } catch (error) {
      if (!signal.aborted) outcome = { status: "failed", error: messageOf(error) };
      return tellingPlayer("The game's language model gave no answer.")(error);
    } finally {
      dispatch(cortexNews.changed(outcome));
    }
  }

  private complete(inference: Schemas["Inference"], isRetry: boolean): Promise<string> {
    const { prompt, messages, constraints } = inference;
    let output = "";
    const onToken = (piece: string) => {
      output += piece;
      if (!this.isDropped && !mayAct(output, inference)) this.speak(spokenSoFar(output));
    };
    return this.turn.cortex.complete(prompt, {
      ...constraints,
      messages,
      onToken: this.turn.onSpeech && !isRetry ? onToken : undefined,
      signal: this.store.signal,
    });
  }
}

function toJudged(
  wire: Omit<Schemas["VerdictResponse"], "stateDelta">,
  stateTransform: Verdict["stateTransform"],
): Judged {
  // The server leaves out what is null, which its types cannot say.
  const { valid, dialogue, speech, reason, warnings, signature } = wire as Judged;
  const { action, refusedAction, memoryStore } = wire as Judged;
  const words = { dialogue, speech, reason, warnings };
  return { valid, ...words, signature, action, refusedAction, memoryStore, stateTransform };
}
