import { chatRequest, gather } from "../npc/cortex/chat.js";
import type { Engine, Loading } from "../npc/cortex/shared.js";
import { messageOf, NpcError, notInstalled } from "../npc/errors.js";
import type { EngineOptions } from "./engine.js";

export async function startWllama(
  modelUrl: string,
  wasmUrl: string,
  { contextTokens = 4096, seed }: EngineOptions,
  { report, signal }: Loading,
): Promise<Engine> {
  const { Wllama } = await import("@wllama/wllama").catch(notInstalled("@wllama/wllama"));
  const absolute = (url: string) => new URL(url, location.href).href;
  const wllama = new Wllama({ default: absolute(wasmUrl) }, { suppressNativeLog: true });
  // Its build for older browsers would come from a CDN.
  wllama.setCompat(null);
  try {
    await wllama.loadModelFromUrl(absolute(modelUrl), {
      n_ctx: contextTokens,
      progressCallback: ({ loaded, total }) => report(loaded / (total || Infinity)),
      signal,
    });
  } catch (cause) {
    throw new NpcError(`Could not load the model ${modelUrl}: ${messageOf(cause)}`, { cause });
  }
  return {
    async complete(prompt, options) {
      const request = { ...chatRequest(prompt, options, seed), abortSignal: options.signal };
      return gather(await wllama.createChatCompletion({ ...request, stream: true }), options);
    },
    dispose: () => wllama.exit(),
  };
}
