// What came of the persona's days, newest first.

import { h } from "../../dom.js";
import { calendarDate } from "../../time.js";

export function diary(entries, name) {
  const nothing = `Nothing yet. ${name} writes up a day once it is over.`;
  return [
    h("h3", {}, "Diary"),
    entries.length ? h("ol.stack", {}, entries.map(entry).reverse()) : h("p.muted", {}, nothing),
  ];
}

function entry({ date, mood, text, threads }) {
  const day = calendarDate(date, { weekday: "long", timeZone: "UTC" });
  return h(
    "li.entry",
    {},
    h("p.muted.prose", {}, [day, mood].filter(Boolean).join(" · ")),
    h("p.prose", { dir: "auto" }, text),
    threads.map((thread) =>
      h(
        "p.prose.under-way",
        { dir: "auto" },
        h("b", {}, thread.status === "ended" ? `${thread.title} (ended)` : thread.title),
        ` ${thread.text}`,
      ),
    ),
  );
}
