/** Checking what the mind signed. */

import canonical from "fast-json-stable-stringify";
import { createLocalJWKSet, type JSONWebKeySet, jwtVerify } from "jose";
import { messageOf, NpcError } from "./errors.js";
import type { JsonObject } from "./records.js";
import type { Action, Verdict } from "./store/verdict.js";

export interface Claims {
  /** The NPC. */
  sub: string;
  ruleset: string | null;
  action: Action | null;
  state_hash: string;
  exp: number;
  jti?: string;
}

/** Those that this process asked the mind for. They are fresh, whatever the device's clock says. */
export const ownVerdicts = new WeakSet<object>();

function unverified(why: string, cause?: unknown): NpcError {
  const playerMessage = "The answer could not be verified, so nothing has changed.";
  return new NpcError(why, { cause, playerMessage });
}

/** What was signed, which is what to act on. `keys` is the server's /.well-known/jwks.json. */
export async function verifyVerdict(
  verdict: { signature: string },
  keys: JSONWebKeySet,
): Promise<Claims> {
  if (!globalThis.crypto?.subtle) {
    throw unverified("A signature can be checked only on HTTPS or localhost: it needs Web Crypto.");
  }
  const currentDate = ownVerdicts.has(verdict) ? new Date(0) : undefined;
  let claims: Claims & { kind: string };
  try {
    const options = { algorithms: ["EdDSA"], currentDate };
    const checking = jwtVerify<typeof claims>(verdict.signature, createLocalJWKSet(keys), options);
    claims = (await checking).payload;
  } catch (cause) {
    throw unverified(`The verdict's signature does not hold: ${messageOf(cause)}.`, cause);
  }
  if (claims.kind !== "verdict") throw unverified("That is not a verdict's signature.");
  return claims;
}

/** That the mind signed this very turn. */
export async function checkSignature(
  verdict: Verdict,
  keys: JSONWebKeySet,
  npcId: string,
  state: JsonObject,
): Promise<void> {
  const claims = await verifyVerdict(verdict, keys);
  const bytes = new TextEncoder().encode(canonical(asReceived(state)));
  const digest = await crypto.subtle.digest("SHA-256", bytes);
  const digits = [...new Uint8Array(digest)].map((byte) => byte.toString(16).padStart(2, "0"));
  const { turnId: jti, action = null } = verdict;
  const expected = { sub: npcId, jti, action, state_hash: digits.join("") };
  for (const [claim, value] of Object.entries(expected)) {
    if (canonical(claims[claim as keyof Claims]) !== canonical(value)) {
      throw unverified(`The verdict's signature does not hold: its '${claim}' is another's.`);
    }
  }
}

/** The mind drops NUL, and mends half a character. */
function asReceived(state: JsonObject): unknown {
  const mend = (escape: string, half?: string) => (half ? "\ufffd" : escape.replace("\\u0000", ""));
  return JSON.parse(JSON.stringify(state).replace(/\\(?:u0000|(ud[89a-f]..)|.)/g, mend));
}
