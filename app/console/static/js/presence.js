// Availability in a messenger's words.

import { soon } from "./time.js";

export const MODES = { online: "Online", do_not_disturb: "Busy", offline: "Offline" };

export function describePresence({ current, next }) {
  const { mode, reason } = current;
  if (mode === "online") return reason ? `online · ${reason}` : "online";
  const back = next ? `, back about ${soon(next.at)}` : "";
  if (isAsleep(current)) return `asleep${back}`;
  return `${mode === "offline" ? "away" : "busy"}${reason ? ` · ${reason}` : ""}${back}`;
}

export function isAsleep({ mode, reason }) {
  return mode === "offline" && /sleep|\bbed|\bnap/i.test(reason ?? "");
}
