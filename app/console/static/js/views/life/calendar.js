// Seven days as columns, in the persona's zone. A phone shows the chosen one.

import { h } from "../../page/dom.js";
import { MODES } from "../../words/presence.js";
import { DAY, calendarDate, clock, now, span, toWall } from "../../words/time.js";

const SHORTEST = 0.75 / 24; // Of a day: one line of text.
const NARROWEST_PX = { day: 60, shared: 84 };

export function calendar({ firstDay, chosen, zone, events, overrides, onChoose, onOpen }) {
  const days = Array.from({ length: 7 }, (_, index) => firstDay + index * DAY);
  const present = toWall(now(), zone);
  const isToday = (day) => present >= day && present < day + DAY;

  // The share of a day at which each item starts and ends, for those that touch it.
  function within(day, items) {
    const share = (at) => (at ? (toWall(at, zone) - day) / DAY : 1);
    return items
      .map((item) => ({
        item,
        from: Math.max(0, share(item.start_at)),
        to: Math.min(1, share(item.end_at)),
      }))
      .filter(({ from, to }) => from < to);
  }

  // A day whose events overlap is wider, so that each of them can be read.
  const layouts = days.map((day) => sideBySide(within(day, events)));
  const widths = layouts
    .map((placed) => Math.max(1, ...placed.map(({ lane }) => lane + 1)))
    .map(
      (lanes) =>
        `minmax(${lanes > 1 ? lanes * NARROWEST_PX.shared : NARROWEST_PX.day}px, ${lanes}fr)`,
    );
  const grid = { "--days": widths.join(" ") };

  function column(day, index) {
    const blocks = layouts[index].map((placed) =>
      eventBlock(placed, outrankedBy(placed.item, events), zone, onOpen),
    );
    const marks = within(day, overrides).map(({ item, from, to }) =>
      h("i.override-mark", { "data-mode": item.mode, "--from": from, "--to": to }),
    );
    const line =
      isToday(day) &&
      h(".now", {
        "--from": (present - day) / DAY,
        role: "img",
        "aria-label": `Now, ${clock(now(), zone)}`,
      });
    const label = calendarDate(day, { weekday: "long", timeZone: "UTC" });
    return h(
      `.column${index === chosen ? ".chosen" : ""}`,
      { role: "group", "aria-label": label },
      blocks,
      marks,
      line,
    );
  }

  const names = days.map((day, index) => {
    const date = new Date(day);
    const attributes = {
      "aria-current": isToday(day) && "date",
      "aria-pressed": String(index === chosen),
      onclick: () => onChoose(index),
    };
    return h(
      "button",
      attributes,
      date.toLocaleDateString("en-GB", { weekday: "short", timeZone: "UTC" }),
      " ",
      h("b", String(date.getUTCDate())),
    );
  });
  return [h(".day-names", grid, names), h(".week", grid, hourLabels(), days.map(column))];
}

// Events that would be drawn over each other share the day's width.
function sideBySide(spans) {
  const placed = [];
  let group = { ends: [] };
  for (const one of spans.toSorted((a, b) => a.from - b.from || b.to - a.to)) {
    const from = Math.min(one.from, 1 - SHORTEST);
    if (group.ends.every((end) => end <= from)) group = { ends: [] };
    const free = group.ends.findIndex((end) => end <= from);
    const lane = free < 0 ? group.ends.length : free;
    group.ends[lane] = Math.max(one.to, from + SHORTEST);
    placed.push({ ...one, from, to: group.ends[lane], lane, group });
  }
  return placed;
}

// As the server decides: an appointment wins, and else the least available.
function outrankedBy(event, events) {
  const rank = (one) =>
    (one.conversation_id ? 10 : 0) + Object.keys(MODES).indexOf(one.availability_mode);
  const overlaps = (other) =>
    new Date(other.start_at) < new Date(event.end_at) &&
    new Date(event.start_at) < new Date(other.end_at);
  const stronger = events.filter((other) => overlaps(other) && rank(other) > rank(event));
  return stronger.sort((a, b) => rank(b) - rank(a))[0];
}

function eventBlock({ item, from, to, lane, group }, winner, zone, onOpen) {
  const mode = item.availability_mode;
  const place = { "--from": from, "--to": to, "--lane": lane, "--lanes": group.ends.length };
  const when = span(item.start_at, item.end_at, zone);
  const note = winner && `“${winner.title}” wins where they overlap`;
  const title = [item.title, when, note].filter(Boolean).join("\n");
  return h(
    `button.event${winner ? ".outranked" : ""}${group.ends.length > 1 ? ".shared" : ""}`,
    { ...place, "data-mode": mode, title, onclick: () => onOpen(item, note) },
    h("b", item.title),
    h("span", when),
    note && h("span", note),
    h("span.unseen", MODES[mode]),
  );
}

function hourLabels() {
  const label = (hour) => h("span", { "--from": hour / 24 }, `${String(hour).padStart(2, "0")}:00`);
  return h(".hours", { "aria-hidden": "true" }, [3, 6, 9, 12, 15, 18, 21].map(label));
}
