import { readEvents } from "../../rest/sse.js";
import { NpcError } from "../errors.js";
import type { Cortex } from "../ports.js";
import { chatRequest, type Chunk, gather } from "./chat.js";

export interface Endpoint {
  url: string;
  model: string;
  key?: string;
  /** `false` is for an endpoint that refuses `response_format`. */
  jsonSchema?: boolean;
}

/** A model behind any OpenAI-compatible endpoint. */
export function createOpenAICortex({ url, model, key, jsonSchema = true }: Endpoint): Cortex {
  async function* chunksOf(response: Response): AsyncGenerator<Chunk> {
    const isStream = response.headers.get("content-type")?.includes("event-stream");
    for await (const data of isStream ? readEvents(response) : [await response.text()]) {
      if (data === "[DONE]") return;
      const chunk = (/^\s*\{/.test(data) ? JSON.parse(data) : {}) as Partial<Chunk>;
      if (!chunk.choices) throw new NpcError(`The answer from ${url} is not a chat completion.`);
      yield { choices: chunk.choices };
    }
  }

  return {
    init: () => Promise.resolve(),
    async complete(prompt, options = {}) {
      const request = chatRequest(prompt, jsonSchema ? options : { ...options, jsonSchema: null });
      const response = await fetch(`${url.replace(/\/+$/, "")}/chat/completions`, {
        method: "POST",
        headers: {
          "Content-Type": "application/json",
          ...(key && { Authorization: `Bearer ${key}` }),
        },
        body: JSON.stringify({ ...request, model, stream: Boolean(options.onToken) }),
        signal: options.signal,
      }).catch((cause: unknown) => {
        throw new NpcError(`The model does not answer at ${url}.`, { cause });
      });
      if (!response.ok) {
        const said = (await response.text()).slice(0, 300);
        throw new NpcError(`The model at ${url} gave HTTP ${response.status}: ${said}`);
      }
      return gather(chunksOf(response), options);
    },
  };
}
