// Seven days as columns, in the persona's zone. A phone shows the chosen one.

import { h } from "../dom.js";
import { MODES } from "../presence.js";
import { DAY, calendarDate, clock, now, toWall } from "../time.js";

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

  function column(day, index) {
    const placed = within(day, events);
    const blocks = placed.map((span, place) => {
      const beneath = placed.slice(0, place).filter((other) => other.to > span.from);
      return eventBlock(span, Math.min(4, beneath.length), zone, onOpen);
    });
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
      h("b", {}, String(date.getUTCDate())),
    );
  });
  return [h(".day-names", {}, names), h(".week", {}, hourLabels(), days.map(column))];
}

function eventBlock({ item, from, to }, depth, zone, onOpen) {
  const mode = item.availability_mode;
  const place = { "--from": from, "--to": to, "--depth": depth };
  return h(
    "button.event",
    { ...place, "data-mode": mode, title: item.title, onclick: () => onOpen(item) },
    h("b", {}, item.title),
    h("span", {}, `${clock(item.start_at, zone)}–${clock(item.end_at, zone)}`),
    h("span.unseen", {}, MODES[mode]),
  );
}

function hourLabels() {
  const label = (hour) => h("span", { "--from": hour / 24 }, `${String(hour).padStart(2, "0")}:00`);
  return h(".hours", { "aria-hidden": "true" }, [3, 6, 9, 12, 15, 18, 21].map(label));
}
