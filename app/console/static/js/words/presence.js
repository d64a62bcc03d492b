// Availability in a messenger's words.

import { isElsewhere, soon } from "./time.js";

export const MODES = { online: "Online", do_not_disturb: "Busy", offline: "Offline" };

const SLEEP = /\b(a?sleep(s|ing)?|bedtime|(in|to) bed|nap(s|ping)?)\b|^bed$/i;

export const yourTime = (at, zone) => `${soon(at)}${isElsewhere(zone) ? " your time" : ""}`;

export function describePresence({ current, back_at: backAt }, zone) {
  const { mode, reason } = current;
  if (mode === "online") return reason ? `online · ${reason}` : "online";
  const back = backAt ? `, back about ${yourTime(backAt, zone)}` : "";
  if (isAsleep(current)) return `asleep${back}`;
  return `${mode === "offline" ? "away" : "busy"}${reason ? ` · ${reason}` : ""}${back}`;
}

export function isAsleep({ mode, reason }) {
  return mode === "offline" && SLEEP.test(reason ?? "");
}
