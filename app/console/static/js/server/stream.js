// One stream for all of the console's tabs, since a browser gives a site only six connections.
// It is read with fetch: EventSource cannot send a key, and gives up for good on a proxy's 502.

import { get, send } from "./api.js";
import { currentKey } from "./key.js";
import { setServerTime } from "../words/time.js";

const SILENCE_MS = 45_000;
const listeners = new Set();
const pause = () => new Promise((resolve) => setTimeout(resolve, 1000));
let cursor = null;

export const lastEventId = () => cursor;

export function listen(listener, signal) {
  listeners.add(listener);
  signal?.addEventListener("abort", () => listeners.delete(listener));
}

export const mayHaveMissed = ({ type }) => type === "stream.ready" || type === "stream.reset";

// Listeners also hear `stream.lost`, and `stream.ready` whenever they should read afresh.
export async function follow() {
  await get("v1/personas", { limit: 1 }).catch(console.debug); // A locked tab must not take over.
  if (!navigator.locks) return keepReading(polled, hear); // Browsers have them only on HTTPS or localhost.
  const name = `offhours.stream ${location.pathname} ${await digestOf(currentKey() ?? "")}`;
  const tabs = new BroadcastChannel(name);
  tabs.onmessage = ({ data }) => hear(data);
  let reading = null;

  function lead(steal) {
    reading?.abort();
    const own = (reading = new AbortController());
    const tell = (event) => (tabs.postMessage(event), hear(event));
    navigator.locks
      .request(name, steal ? { steal } : { signal: own.signal }, () =>
        keepReading(streamed, tell, own.signal),
      )
      .catch(() => own === reading && lead(false));
  }
  // The tab in front reads, because one in the background may be put to sleep.
  document.addEventListener("visibilitychange", () => document.hidden || lead(true));
  lead(true);
}

// Only tabs with the same key share a stream, since another key may open other personas.
async function digestOf(key) {
  return new Uint32Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(key)))[0];
}

function hear(event) {
  if (event.type === "stream.ready") setServerTime(event.at);
  if (!event.type.startsWith("stream.") && event.id <= cursor) return;
  cursor = event.id ?? cursor;
  for (const listener of [...listeners]) listener(event);
}

async function keepReading(source, tell, signal) {
  while (!signal?.aborted) {
    try {
      for await (const event of source(signal)) tell(event);
    } catch (error) {
      console.debug("The stream broke:", error);
    }
    if (signal?.aborted) return;
    tell({ type: "stream.lost" });
    await pause();
  }
}

async function* streamed(signal) {
  const response = await send("GET", "v1/stream", { query: { after: cursor }, signal });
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

async function* polled() {
  // A cursor past the log's end is refused with the newest id.
  const refusal = await get("v1/events", { after: Number.MAX_SAFE_INTEGER }).catch((e) => e);
  if (!refusal.details) throw refusal;
  let after = refusal.details.last_event_id;
  yield { type: "stream.ready", id: after, at: new Date() };
  for (;;) {
    const page = await get("v1/events", { after, limit: 500 });
    yield* page.items;
    after = page.last_event_id;
    if (!page.next_cursor) await pause();
  }
}
