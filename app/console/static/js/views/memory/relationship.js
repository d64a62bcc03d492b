// The story so far, what is still open, and what the persona has promised.

import { all, get, personaPath, remove } from "../../server/api.js";
import { h, iconButton, prose } from "../../page/dom.js";
import { DAY, calendarDate, later, now, soon } from "../../words/time.js";

export async function relationship({ persona, id, path: chat, isOwn }, onChange) {
  const [path, scope] = [personaPath(persona.id), { conversation_id: id }];
  const comingMonth = { from: now().toISOString(), to: later(31 * DAY).toISOString() };
  const [{ met_at, summary, open_threads }, { pause }, turns, events] = await Promise.all([
    get(`${chat}/relationship`),
    get(chat),
    all(`${chat}/turns`, { kind: "follow_up" }),
    all(`${path}/schedule`, { ...scope, ...comingMonth }),
  ]);

  function item(text, note, verb, target, query) {
    return h(
      "li.between.card",
      h(".grow", prose(text), h("p.muted", note)),
      isOwn && verb && iconButton("close", verb, () => remove(target, query).then(onChange)),
    );
  }

  const story = [
    summary && item(summary, `Since ${calendarDate(met_at ?? now(), { year: "numeric" })}`),
    ...open_threads.map(({ id, text, date }) => {
      const day = date && ` · ${calendarDate(date, { weekday: "short", timeZone: "UTC" })}`;
      return item(text, `Still open${day ?? ""}`, "Close", `${path}/facts/${id}`, scope);
    }),
  ];
  const promises = [
    ...turns
      .filter((turn) => turn.status === "scheduled")
      .sort((one, other) => new Date(one.expected_at) - new Date(other.expected_at))
      .map(({ id, context, expected_at, repeat }) => {
        const note = `A text · ${soon(expected_at)}${repeat ? ` · repeats ${repeat}` : ""}`;
        return item(context, note, "Call off", `${chat}/turns/${id}`);
      }),
    ...events
      .filter((event) => event.conversation_id)
      .map(({ id, title, start_at }) =>
        item(title, `Appointment · ${soon(start_at)}`, "Call off", `${path}/schedule/events/${id}`),
      ),
    pause &&
      item(
        "Not to text first",
        pause.until ? `Until ${soon(pause.until)}` : `Until ${isOwn ? "you" : "they"} say`,
        "Lift the pause",
        `${chat}/pause`,
      ),
  ];
  return Object.entries({ [`The two of ${isOwn ? "you" : "them"}`]: story, Promises: promises })
    .filter(([, items]) => items.some(Boolean))
    .map(([title, items]) => [h("h3", title), h("ul.facts.stack", items)]);
}
