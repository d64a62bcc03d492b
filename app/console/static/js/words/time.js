// Times, on the server's clock. A "wall" date holds a zone's local time in its UTC fields.

export const HOUR = 3_600_000;
export const DAY = 24 * HOUR;

export const USERS_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

let skew = 0;

export const setServerTime = (at) => (skew = new Date(at) - Date.now());
export const now = () => new Date(Date.now() + skew);
export const later = (ms) => new Date(now().getTime() + ms);

export function clock(at, timeZone) {
  return new Date(at).toLocaleTimeString("en-GB", { hour: "2-digit", minute: "2-digit", timeZone });
}

export function calendarDate(at, options) {
  return new Date(at).toLocaleDateString("en-GB", { day: "numeric", month: "short", ...options });
}

export function dayName(at) {
  const isOn = (other) => other.toDateString() === new Date(at).toDateString();
  return isOn(now())
    ? "Today"
    : isOn(later(-DAY))
      ? "Yesterday"
      : calendarDate(at, { weekday: "long", year: "numeric" });
}

export function dayOrClock(at) {
  return dayName(at) === "Today" ? clock(at) : calendarDate(at, { year: "numeric" });
}

// Any day but today is named.
export function soon(at, timeZone) {
  const dayOf = (instant) => Math.floor(toWall(instant, timeZone) / DAY);
  const near = { "-1": " yesterday", 0: "", 1: " tomorrow" }[dayOf(at) - dayOf(now())];
  return near === undefined ? dayAndClock(at, timeZone) : `${clock(at, timeZone)}${near}`;
}

export function dayAndClock(at, timeZone) {
  return `${calendarDate(at, { weekday: "short", timeZone })}, ${clock(at, timeZone)}`;
}

export function span(from, to, timeZone) {
  const isShort = new Date(to) - new Date(from) < 12 * HOUR;
  const isOneDay =
    calendarDate(from, { timeZone }) === calendarDate(new Date(to) - 1, { timeZone });
  return isShort || isOneDay
    ? `${clock(from, timeZone)}–${clock(to, timeZone)}`
    : `${dayAndClock(from, timeZone)} – ${dayAndClock(to, timeZone)}`;
}

export const placeOf = (timeZone) => timeZone.split("/").at(-1).replaceAll("_", " ");
export const isElsewhere = (timeZone) => Math.abs(toWall(now(), timeZone) - toWall(now())) > 60_000;

export function duration(ms) {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 90_000) return `${(ms / 1000).toFixed(1)} s`;
  return ms < 1.5 * HOUR ? `${Math.round(ms / 60_000)} min` : `${(ms / HOUR).toFixed(1)} h`;
}

export function toWall(at, timeZone) {
  return new Date(`${new Date(at).toLocaleString("sv-SE", { timeZone }).replace(" ", "T")}Z`);
}

export function fromWall(wall, timeZone) {
  const correct = (guess) => new Date(guess - (toWall(guess, timeZone) - wall));
  // Twice, since the first guess can fall on the other side of a change of the clocks.
  return correct(correct(wall));
}
