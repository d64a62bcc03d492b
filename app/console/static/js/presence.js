// Availability in a messenger's words.

import { isElsewhere, soon } from "./time.js";

export const MODES = { online: "Online", do_not_disturb: "Busy", offline: "Offline" };

const SLEEP = /\b(a?sleep(s|ing)?|bedtime|(in|to) bed|nap(s|ping)?)\b|^bed$/i;

export function describePresence({ current, next }, zone) {
  const { mode, reason } = current;
  if (mode === "online") return reason ? `online · ${reason}` : "online";
  const back = next ? `, back about ${soon(next.at)}${isElsewhere(zone) ? " your time" : ""}` : "";
  if (isAsleep(current)) return `asleep${back}`;
  return `${mode === "offline" ? "away" : "busy"}${reason ? ` · ${reason}` : ""}${back}`;
}

export function isAsleep({ mode, reason }) {
  return mode === "offline" && SLEEP.test(reason ?? "");
}
