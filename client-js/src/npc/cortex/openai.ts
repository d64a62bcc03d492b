import { readEvents } from "../../rest/sse.js";
import { messageOf, NpcError } from "../errors.js";
import type { Completion, Cortex } from "../ports.js";
import { withTimeLimit } from "../waiting.js";
import { chatRequest, type Chunk, cutOff, gather } from "./chat.js";

export interface Endpoint {
  url: string;
  model: string;
  key?: string;
  /** `false` is for an endpoint that refuses `response_format`. */
  jsonSchema?: boolean;
}

const SILENT_MILLISECONDS = 300_000;
const END: Chunk = { choices: [{ finish_reason: "stop" }] };

/** A model behind any OpenAI-compatible endpoint. */
export function createOpenAICortex({ url, model, key, jsonSchema = true }: Endpoint): Cortex {
  function toChunk(data: string): Chunk {
    const { choices } = (/^\s*\{/.test(data) ? JSON.parse(data) : {}) as Partial<Chunk>;
    if (!choices) throw new NpcError(`The answer from ${url} is not a chat completion.`);
    return { choices };
  }

  async function* chunksOf(response: Response, onBytes: () => void): AsyncGenerator<Chunk> {
    try {
      if (!response.headers.get("content-type")?.includes("event-stream")) {
        yield* [toChunk(await response.text()), END];
        return;
      }
      for await (const data of readEvents(response, onBytes)) {
        if (data === "[DONE]") {
          yield END;
          return;
        }
        yield toChunk(data);
      }
    } catch (error) {
      throw error instanceof NpcError ? error : cutOff(messageOf(error), error);
    }
  }

  async function ask(prompt: string, options: Completion, signal: AbortSignal): Promise<Response> {
    const request = chatRequest(prompt, jsonSchema ? options : { ...options, jsonSchema: null });
    const response = await fetch(`${url.replace(/\/+$/, "")}/chat/completions`, {
      method: "POST",
      headers: {
        "Content-Type": "application/json",
        ...(key && { Authorization: `Bearer ${key}` }),
      },
      body: JSON.stringify({ ...request, model, stream: Boolean(options.onToken) }),
      signal,
    }).catch((cause: unknown) => {
      throw new NpcError(`The model does not answer at ${url}.`, { cause });
    });
    if (response.ok) return response;
    const said = (await response.text()).slice(0, 300);
    throw new NpcError(`The model at ${url} gave HTTP ${response.status}: ${said}`);
  }

  return {
    init: () => Promise.resolve(),
    complete: (prompt, options = {}) =>
      withTimeLimit(SILENT_MILLISECONDS, "The model", [options.signal], async (signal, restart) =>
        gather(chunksOf(await ask(prompt, options, signal), restart), options),
      ),
  };
}
