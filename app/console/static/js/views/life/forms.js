// The forms that change a schedule. Each resolves to whether it did.

import { personaPath, post, remove } from "../../server/api.js";
import { input, openForm, select } from "../../page/dialogs.js";
import { h } from "../../page/dom.js";
import { thePersona } from "../../kept/erasure.js";
import { MODES } from "../../words/presence.js";
import { DAY, HOUR, dayAndClock, fromWall, later, now, placeOf, toWall } from "../../words/time.js";

const LENGTHS = {
  1: "1 hour",
  3: "3 hours",
  8: "8 hours",
  24: "A day",
  chosen: "Until a time",
  never: "Until removed",
};
const toInput = (wall) => new Date(wall).toISOString().slice(0, 16);

export function openAddEvent({ id, timezone: zone }, start) {
  const time = (label, name, at) =>
    input(label, name, { type: "datetime-local", required: true, value: toInput(at) });

  function submit(event) {
    const [from, to] = [event.start_at, event.end_at].map((text) => Date.parse(`${text}Z`));
    // From 22:00 to 06:00 on one date means the next morning.
    const isOvernight = to < from && Math.floor(to / DAY) === Math.floor(from / DAY);
    if (to <= from && !isOvernight) throw new Error("It has to end after it starts.");
    return post(`${personaPath(id)}/schedule/events`, {
      ...event,
      start_at: fromWall(from, zone),
      end_at: fromWall(isOvernight ? to + DAY : to, zone),
    });
  }

  return openForm({
    title: "Add an event",
    verb: "Add",
    fields: [
      input("Title", "title", { required: true, maxlength: 200 }),
      time("Starts", "start_at", start),
      time("Ends", "end_at", start + HOUR),
      select("Availability", "availability_mode", MODES, "do_not_disturb"),
      h("p.muted", `In ${placeOf(zone)} time. Where events overlap, the least available wins.`),
    ],
    submit,
  });
}

export function openOverride({ id, timezone: zone }) {
  const length = select("For", "hours", LENGTHS, "1");
  const until = input(`Ends, in ${placeOf(zone)} time`, "end_at", {
    type: "datetime-local",
    value: toInput(toWall(later(HOUR), zone)),
  });
  until.hidden = true;
  length.onchange = ({ target }) => (until.hidden = target.value !== "chosen");

  function endOf({ hours, end_at }) {
    if (hours !== "chosen") return hours === "never" ? null : later(hours * HOUR);
    const end = end_at && fromWall(Date.parse(`${end_at}Z`), zone);
    if (!(end > now())) throw new Error("Choose an end that is still to come.");
    return end;
  }

  return openForm({
    title: "Override the schedule",
    verb: "Override",
    fields: [
      h(".row", select("Availability", "mode", MODES, "offline"), length),
      until,
      input("Reason", "reason", { placeholder: "Optional" }),
    ],
    submit: (values) =>
      post(`${personaPath(id)}/availability/overrides`, {
        mode: values.mode,
        reason: values.reason.trim() || null,
        end_at: endOf(values),
      }),
  });
}

export function openEvent({ id, timezone: zone }, event, note) {
  const when = `${dayAndClock(event.start_at, zone)} – ${dayAndClock(event.end_at, zone)} in ${placeOf(zone)}`;
  return openForm({
    title: event.title,
    verb: event.source === "routine" ? "Remove this once" : "Remove",
    danger: true,
    shows: [event.id, thePersona(id)],
    fields: [
      h("p", `${when} · ${MODES[event.availability_mode]}`),
      note && h("p", `${note}.`),
      event.description && h("p.muted.prose", event.description),
    ],
    submit: () => remove(`${personaPath(id)}/schedule/events/${encodeURIComponent(event.id)}`),
  });
}
