/** The mind's routes. Each step is a function of its request, so all may be sent again. */

import { type BaseQueryFn, createApi } from "@reduxjs/toolkit/query";
import { UNREACHABLE } from "../../rest/errors.js";
import { checkId, type Credential, Transport } from "../../rest/transport.js";
import type { Schemas } from "../../rest/types.js";
import { type Failure, NpcError, tellingPlayer, toFailure } from "../errors.js";
import { unlessAborted, withTimeLimit } from "../waiting.js";

export interface Server {
  apiUrl: string;
  apiKey?: Credential;
}

type Sending<Body extends keyof Schemas> = Server & { body: Schemas[Body] };
type ForNpc<Body extends keyof Schemas> = Sending<Body> & { npcId: string };
type Call = Server & { path: string; body?: unknown };

const MILLISECONDS = 60_000;
// A soul may be large, and the player's line slow.
const CHARACTERS_A_MILLISECOND = 10;

// A transport holds the token that a function gave, so it must outlive the call.
const transports = new WeakMap<object, Transport>();

function transportFor({ apiUrl: url, apiKey: key }: Server): Transport {
  if (!url) throw new NpcError("Give apiUrl, the address of the Offhours server.");
  if (typeof key !== "function") return new Transport({ url, key });
  const known = transports.get(key);
  const transport = known && url.startsWith(known.url) ? known : new Transport({ url, key });
  transports.set(key, transport);
  return transport;
}

async function send(call: Call, body: string | undefined, signal: AbortSignal): Promise<unknown> {
  const transport = transportFor(call);
  const post = body && { method: "POST", headers: { "Content-Type": "application/json" }, body };
  const request = new Request(transport.url + call.path, { ...post, signal });
  try {
    const response = await unlessAborted(transport.send(request, true), signal);
    // A login page may answer in the server's place.
    return await unlessAborted(response.json(), signal).catch(tellingPlayer(UNREACHABLE));
  } finally {
    // It may have been waiting for a token that never comes.
    if (signal.aborted && typeof call.apiKey === "function") transports.delete(call.apiKey);
  }
}

const baseQuery: BaseQueryFn<Call, unknown, Failure> = async (call, api) => {
  try {
    const body = call.body ? JSON.stringify(call.body) : undefined;
    const limit = MILLISECONDS + Math.round((body?.length ?? 0) / CHARACTERS_A_MILLISECOND);
    const sending = (signal: AbortSignal) => send(call, body, signal);
    return { data: await withTimeLimit(limit, "The server", [api.signal], sending) };
  } catch (error) {
    return { error: toFailure(error) };
  }
};

const at = (path: string) => (call: Server) => ({ ...call, path });
const ofNpc = (route: string) => (call: Server & { npcId: string }) => ({
  ...call,
  path: route.replace("*", encodeURIComponent(checkId(call.npcId))),
});

export const sdkApi = createApi({
  reducerPath: "sdkApi",
  baseQuery,
  // A cached answer's timer would keep a Node process alive.
  keepUnusedDataFor: 0,
  endpoints: (build) => ({
    getStatus: build.query<Schemas["Status"], Server>({ query: at("/status") }),
    getRulesets: build.query<Schemas["Page_Ruleset_"], Server & { cursor?: string }>({
      query: (call) => ({
        ...call,
        path: call.cursor ? `/rules?cursor=${encodeURIComponent(call.cursor)}` : "/rules",
      }),
    }),
    putRuleset: build.mutation<Schemas["Ruleset"], Sending<"Ruleset">>({ query: at("/rules") }),
    process: build.mutation<Schemas["ProcessResponse"], ForNpc<"ProcessRequest">>({
      query: ofNpc("/npcs/*/process"),
    }),
    directive: build.mutation<Schemas["DirectiveResponse"], ForNpc<"DirectiveRequest">>({
      query: ofNpc("/npcs/*/directive"),
    }),
    context: build.mutation<Schemas["Inference"], ForNpc<"ContextRequest">>({
      query: ofNpc("/npcs/*/context"),
    }),
    verdict: build.mutation<Schemas["VerdictResponse"], ForNpc<"VerdictRequest">>({
      query: ofNpc("/npcs/*/verdict"),
    }),
    validate: build.mutation<Schemas["Validity"], ForNpc<"BridgeRequest">>({
      query: ofNpc("/bridge/validate/*"),
    }),
    signSoul: build.mutation<Schemas["Signature"], Sending<"SoulToSign">>({
      query: at("/v1/souls/sign"),
    }),
    verifySoul: build.mutation<Schemas["Validity"], Sending<"SignedSoul">>({
      query: at("/v1/souls/verify"),
    }),
  }),
});

/** The answer goes to the caller, and is not also kept in the store. */
export const UNTRACKED = { track: false };
