/** OpenAI's chat completions, which endpoints, wllama and WebLLM all speak. */

import { NpcError } from "../errors.js";
import { type Completion, messagesOf } from "../ports.js";

export interface Chunk {
  choices: {
    delta?: { content?: string | null };
    message?: { content?: string | null };
    finish_reason?: string | null;
  }[];
}

const BROKEN_OFF = ["error", "abort", "content_filter"];

export function cutOff(why: string, cause?: unknown): NpcError {
  const playerMessage = "The answer was cut off. Please try again.";
  return new NpcError(`The model's answer was cut off (${why}).`, { cause, playerMessage });
}

export function chatRequest(prompt: string, options: Completion, seed?: number) {
  const { maxTokens, temperature, stop, jsonSchema: schema } = options;
  return {
    messages: messagesOf(prompt, options),
    max_tokens: maxTokens,
    temperature,
    seed,
    ...(stop?.length && { stop }),
    ...(schema && {
      response_format: { type: "json_schema" as const, json_schema: { name: "NpcAnswer", schema } },
    }),
  };
}

/** Chunks that stop with no `finish_reason` are a failure. */
export async function gather(
  chunks: AsyncIterable<Chunk> | Iterable<Chunk>,
  { onToken }: Completion,
): Promise<string> {
  let output = "";
  let ending: string | null | undefined;
  for await (const { choices } of chunks) {
    const piece = (choices[0]?.delta ?? choices[0]?.message)?.content ?? "";
    output += piece;
    ending ||= choices[0]?.finish_reason;
    if (piece) onToken?.(piece);
  }
  if (!ending || BROKEN_OFF.includes(ending)) throw cutOff(ending || "the stream closed");
  return output;
}
