// One stream for the whole page. It is read with fetch, since EventSource cannot send a key and
// gives up for good on a proxy's 502.

import { send } from "./api.js";
import { setServerTime } from "./time.js";

const SILENCE_MS = 45_000;
const listeners = new Set();

export function listen(listener, signal) {
  listeners.add(listener);
  signal?.addEventListener("abort", () => listeners.delete(listener));
}

export async function follow(onConnection) {
  let cursor = null;
  for (;;) {
    try {
      const response = await send("GET", "v1/stream", { query: { after: cursor } });
      for await (const event of eventsOf(response)) {
        cursor = event.id;
        if (event.type === "stream.ready") {
          setServerTime(event.at);
          onConnection(true);
        }
        for (const listener of [...listeners]) listener(event);
      }
    } catch (error) {
      console.debug("The stream broke:", error);
    }
    onConnection(false);
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const watchdog = setTimeout(() => reader.cancel(), SILENCE_MS);
    const { value, done } = await reader.read().finally(() => clearTimeout(watchdog));
    if (done) return;
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    // An event's data is one line of JSON, which repeats its id and type.
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice(5));
  }
}
