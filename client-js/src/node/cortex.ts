import { availableParallelism } from "node:os";
import type { ChatHistoryItem, GbnfJsonObjectSchema, Llama, LlamaChat } from "node-llama-cpp";
import { DEFAULT_MODEL } from "../npc/cortex/aliases.js";
import { sharedCortex } from "../npc/cortex/shared.js";
import { messageOf, NpcError, notInstalled } from "../npc/errors.js";
import { type Completion, type Cortex, messagesOf } from "../npc/ports.js";
import { findWeights } from "./weights.js";

const MOST_THREADS = 4;

export interface NodeCortexOptions {
  contextTokens?: number;
  /** With a seed, the same prompt gets the same answer, which suits play-tests. */
  seed?: number;
  /** `false` keeps to the CPU. */
  gpu?: boolean;
}

/** A model on this machine. `model` is an alias, a GGUF file or a hub's `owner/repo/file.gguf`. */
export function createNodeCortex(
  model = DEFAULT_MODEL,
  { contextTokens = 4096, seed, gpu = true }: NodeCortexOptions = {},
): Required<Cortex> {
  return sharedCortex(async (loading) => {
    const modelPath = await findWeights(model, loading);
    const library = await import("node-llama-cpp").catch(notInstalled("node-llama-cpp"));
    const llama = await library.getLlama({
      gpu: gpu && "auto",
      // Only the binaries that came with the package: it would otherwise fetch and build its own.
      build: "never",
      skipDownload: true,
      // Its default is at least four, and threads that outnumber the cores spin in each other's way.
      maxThreads: Math.min(availableParallelism(), MOST_THREADS),
      logLevel: library.LlamaLogLevel.disabled,
    });
    const weights = await llama.loadModel({ modelPath }).catch(async (cause: unknown) => {
      await llama.dispose();
      throw new NpcError(`llama.cpp could not run ${modelPath}: ${messageOf(cause)}`, { cause });
    });
    const context = await weights.createContext({ contextSize: contextTokens });
    const chat = new library.LlamaChat({ contextSequence: context.getSequence() });
    return {
      complete: (prompt, options) => complete({ llama, chat, seed }, prompt, options),
      dispose: () => llama.dispose(),
    };
  });
}

async function complete(
  { llama, chat, seed }: { llama: Llama; chat: LlamaChat; seed?: number },
  prompt: string,
  options: Completion,
): Promise<string> {
  const history = messagesOf(prompt, options).map(({ role, content }): ChatHistoryItem =>
    role === "assistant" ? { type: "model", response: [content] } : { type: role, text: content },
  );
  const { maxTokens, temperature, signal, stop, jsonSchema, onToken } = options;
  const { response } = await chat.generateResponse([...history, { type: "model", response: [] }], {
    maxTokens,
    temperature,
    seed,
    signal,
    grammar: jsonSchema
      ? await llama.createGrammarForJsonSchema(jsonSchema as GbnfJsonObjectSchema)
      : undefined,
    customStopTriggers: stop?.length ? stop : undefined,
    // It would make the model misspell a name rather than say it again.
    repeatPenalty: false,
    onTextChunk: onToken,
  });
  return response;
}
