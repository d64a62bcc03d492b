// What came of the persona's days, newest first.

import { h, prose } from "../../page/dom.js";
import { calendarDate } from "../../words/time.js";

export function diary(entries, name) {
  const nothing = `Nothing yet. ${name} writes up a day once it is over.`;
  return [
    h("h3", "Diary"),
    entries.length ? h("ol.stack", entries.map(entry).reverse()) : h("p.muted", nothing),
  ];
}

function entry({ date, mood, text, threads }) {
  const day = calendarDate(date, { weekday: "long", timeZone: "UTC" });
  const heading = h("p.muted.prose", [day, mood].filter(Boolean).join(" · "));
  return h("li.entry.card", heading, prose(text), threads.map(thread));
}

function thread({ title, status, text }) {
  const name = h("b", status === "ended" ? `${title} (ended)` : title);
  return h("p.prose.under-way", { dir: "auto" }, name, ` ${text}`);
}
