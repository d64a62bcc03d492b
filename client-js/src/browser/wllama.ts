import { chatRequest, gather } from "../npc/cortex/chat.js";
import type { Engine, Loading } from "../npc/cortex/shared.js";
import { messageOf, NpcError, notInstalled } from "../npc/errors.js";
import type { EngineOptions } from "./engine.js";

export async function startWllama(
  modelUrl: string,
  wasmUrl: string,
  { contextTokens = 4096, seed }: EngineOptions,
  loading: Loading,
): Promise<Engine> {
  const { CacheManager, Wllama } = await import("@wllama/wllama").catch(
    notInstalled("@wllama/wllama"),
  );
  const absolute = (url: string) => new URL(url, location.href).href;
  // Over plain HTTP a browser gives no storage for a model, and wllama's own cache would throw.
  const unused = { isSupported: () => true } as never;
  const cacheManager = isSecureContext ? undefined : new CacheManager([unused]);
  const settings = { suppressNativeLog: true, cacheManager };
  const wllama = new Wllama({ default: absolute(wasmUrl) }, settings);
  // Its build for older browsers would come from a CDN.
  wllama.setCompat(null);
  try {
    if (isSecureContext) {
      await wllama.loadModelFromUrl(absolute(modelUrl), {
        n_ctx: contextTokens,
        progressCallback: ({ loaded, total }) => loading.report(loaded / (total || Infinity)),
        signal: loading.signal,
      });
    } else {
      await wllama.loadModel([await download(modelUrl, loading)], { n_ctx: contextTokens });
    }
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

async function download(url: string, { report, signal }: Loading): Promise<Blob> {
  const response = await fetch(url, { signal });
  if (!response.ok) throw new NpcError(`HTTP ${response.status}.`);
  const total = Number(response.headers.get("content-length")) || Infinity;
  let loaded = 0;
  const counting = new TransformStream<Uint8Array, Uint8Array>({
    transform(piece, next) {
      report((loaded += piece.length) / total);
      next.enqueue(piece);
    },
  });
  return new Response(response.body?.pipeThrough(counting)).blob();
}
