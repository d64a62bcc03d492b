/** Following events through restarts, proxy errors, expired tokens and silent connections. */

import { ApiError } from "./errors.js";
import { readEvents } from "./sse.js";
import { pause, type Transport } from "./transport.js";
import type { OffhoursEvent } from "./types.js";

export interface FollowOptions {
  /** An event's id. The default is now. */
  after?: number;
  /** Aborting it ends the loop quietly. */
  signal?: AbortSignal;
  onDisconnect?: () => void;
  /** Only these, such as `message.sent` or `turn.*`. */
  types?: string[];
  /** Ask every second, for a `fetch` that cannot stream. It is the default in React Native. */
  poll?: boolean;
}

type Get = (route: "stream" | "events", after?: number) => Promise<Response>;

interface Page {
  items: OffhoursEvent[];
  next_cursor: string | null;
  last_event_id: number;
}

// The server sends a heartbeat every 15 seconds, so this much silence is a dead connection.
const SILENCE = 45_000;
const FIRST_PAUSE = 250;
const LONGEST_PAUSE = 5000;
const POLL_PAUSE = 1000;

/** Each event once, in order, with a `stream.ready` at the start of each connection. */
export async function* follow(
  transport: Transport,
  path: string,
  { after, signal, onDisconnect, types = [], poll = isReactNative() }: FollowOptions,
): AsyncGenerator<OffhoursEvent> {
  let milliseconds = FIRST_PAUSE;
  while (!signal?.aborted) {
    const connection = new AbortController();
    const hangUp = () => connection.abort();
    let watchdog = setTimeout(hangUp, SILENCE);
    const watch = () => {
      clearTimeout(watchdog);
      watchdog = setTimeout(hangUp, SILENCE);
    };
    const get: Get = async (route, after) => {
      const query = types.map((type) => `types=${encodeURIComponent(type)}`);
      if (after !== undefined) query.push(`after=${after}`);
      const url = `${transport.url}${path}/${route}${query.length ? "?" : ""}${query.join("&")}`;
      const response = await transport.send(new Request(url, { signal: connection.signal }), false);
      watch();
      return response;
    };
    signal?.addEventListener("abort", hangUp);
    try {
      const events = poll ? polled(get, after, connection.signal) : streamed(get, after, watch);
      for await (const event of events) {
        [after, milliseconds] = [event.id, FIRST_PAUSE];
        yield event;
      }
    } catch (error) {
      if (error instanceof ApiError && error.status < 500 && ![408, 429].includes(error.status)) {
        throw error;
      }
    } finally {
      clearTimeout(watchdog);
      signal?.removeEventListener("abort", hangUp);
      hangUp();
    }
    if (signal?.aborted) return;
    onDisconnect?.();
    await pause(milliseconds * (0.5 + Math.random() / 2), signal);
    milliseconds = Math.min(milliseconds * 2, LONGEST_PAUSE);
  }
}

async function* streamed(get: Get, after: number | undefined, onBytes: () => void) {
  for await (const data of readEvents(await get("stream", after), onBytes)) {
    yield JSON.parse(data) as OffhoursEvent;
  }
}

async function* polled(get: Get, after: number | undefined, signal: AbortSignal) {
  // A cursor that the log does not reach is refused with the newest id, which is how to learn "now".
  let cursor = after ?? Number.MAX_SAFE_INTEGER;
  if (after !== undefined) yield marker("stream.ready", after);
  while (!signal.aborted) {
    try {
      const page = (await (await get("events", cursor)).json()) as Page;
      yield* page.items;
      cursor = page.last_event_id;
      if (!page.next_cursor) await pause(POLL_PAUSE, signal);
    } catch (error) {
      if (!(error instanceof ApiError && error.code === "cursor_expired")) throw error;
      const type = cursor === Number.MAX_SAFE_INTEGER ? "stream.ready" : "stream.reset";
      cursor = (error.details as Page).last_event_id;
      yield marker(type, cursor);
    }
  }
}

function marker(type: "stream.ready" | "stream.reset", id: number): OffhoursEvent {
  const at = new Date().toISOString();
  return { id, type, at, persona_id: null, conversation_id: null, data: {} };
}

function isReactNative(): boolean {
  return typeof navigator !== "undefined" && navigator.product === "ReactNative";
}
