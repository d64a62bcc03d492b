import type { AppConfig } from "@mlc-ai/web-llm";
import { chatRequest, gather } from "../npc/cortex/chat.js";
import { type Engine, type Loading, LOADING_MILLISECONDS } from "../npc/cortex/shared.js";
import { notInstalled } from "../npc/errors.js";
import type { EngineOptions } from "./engine.js";

export interface WebLLMOptions {
  /** The default is the alias's. */
  modelId?: string;
  /** WebLLM's `AppConfig`, with your own addresses for the weights and the model's wasm. */
  appConfig?: object;
}

/** `navigator.gpu` can exist with no adapter behind it, and an adapter can lack 16-bit floats. */
export async function canRunWebLLM(modelId: string): Promise<boolean> {
  const adapter = "gpu" in navigator && (await navigator.gpu.requestAdapter().catch(() => null));
  return Boolean(adapter && (!modelId.includes("f16") || adapter.features.has("shader-f16")));
}

export async function startWebLLM(
  modelId: string,
  { appConfig }: WebLLMOptions,
  { contextTokens = 4096, seed }: EngineOptions,
  { report }: Loading,
): Promise<Engine> {
  const { CreateMLCEngine } = await import("@mlc-ai/web-llm").catch(
    notInstalled("@mlc-ai/web-llm"),
  );
  const engine = await CreateMLCEngine(
    modelId,
    {
      appConfig: appConfig as AppConfig | undefined,
      // It reports only when a whole file has come.
      initProgressCallback: ({ progress }) => report(progress, LOADING_MILLISECONDS),
    },
    { context_window_size: contextTokens },
  );
  return {
    async complete(prompt, options) {
      const { jsonSchema, signal } = options;
      const interrupt = () => void engine.interruptGenerate();
      signal?.addEventListener("abort", interrupt);
      try {
        const chunks = await engine.chat.completions.create({
          ...chatRequest(prompt, options, seed),
          // WebLLM has a form of its own for a schema.
          response_format: jsonSchema
            ? { type: "json_object", schema: JSON.stringify(jsonSchema) }
            : undefined,
          stream: true,
        });
        return await gather(chunks, options);
      } finally {
        signal?.removeEventListener("abort", interrupt);
      }
    },
    dispose: () => engine.unload(),
  };
}
