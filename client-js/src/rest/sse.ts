import { createParser } from "eventsource-parser";

/** The `data` of each server-sent event. `onBytes` is also told of heartbeats. */
export async function* readEvents(
  response: Response,
  onBytes?: () => void,
): AsyncGenerator<string> {
  const reader = response.body?.getReader();
  const decoder = new TextDecoder();
  const arrived: string[] = [];
  const parser = createParser({ onEvent: (event) => arrived.push(event.data) });
  try {
    for (let read = await reader?.read(); read?.value; read = await reader?.read()) {
      onBytes?.();
      parser.feed(decoder.decode(read.value, { stream: true }));
      yield* arrived.splice(0).filter(Boolean);
    }
  } finally {
    await reader?.cancel().catch(() => undefined);
  }
}
