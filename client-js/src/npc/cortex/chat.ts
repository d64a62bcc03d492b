/** OpenAI's chat completions, which endpoints, wllama and WebLLM all speak. */

import { type Completion, messagesOf } from "../ports.js";

export interface Chunk {
  choices: { delta?: { content?: string | null }; message?: { content?: string | null } }[];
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

export async function gather(
  chunks: AsyncIterable<Chunk> | Iterable<Chunk>,
  { onToken }: Completion,
): Promise<string> {
  let output = "";
  for await (const { choices } of chunks) {
    const piece = (choices[0]?.delta ?? choices[0]?.message)?.content ?? "";
    output += piece;
    if (piece) onToken?.(piece);
  }
  return output;
}
