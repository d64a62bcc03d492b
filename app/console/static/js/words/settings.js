// The choices that a setting offers, in the console's words.

import { USERS_ZONE } from "./time.js";

export const PACES = {
  instant: "Instant",
  brisk: "Brisk",
  realistic: "Realistic",
  lifelike: "Lifelike",
};

export const YES_OR_NO = { true: "Yes", false: "No" };

export function zones(first = USERS_ZONE) {
  const names = [first, USERS_ZONE, "UTC", ...Intl.supportedValuesOf("timeZone")];
  return Object.fromEntries(names.map((zone) => [zone, zone]));
}
