import { CONVERSATION, all, get, personaPath, post, remove } from "../api.js";
import { choice, field, openForm } from "../dialogs.js";
import { button, fill, h, iconButton, reporting } from "../dom.js";
import { loadChat } from "../personas.js";
import { MODES } from "../presence.js";
import { listen } from "../stream.js";
import { DAY, HOUR, calendarDate, clock, fromWall, later, now, soon, toWall } from "../time.js";
import { calendar } from "./calendar.js";

const LENGTHS = { 1: "1 hour", 3: "3 hours", 8: "8 hours", 24: "A day", 0: "Until removed" };

export function lifeView(persona, signal) {
  const path = personaPath(persona.id);
  const zone = persona.timezone;
  const today = () => Math.floor(toWall(now(), zone) / DAY) * DAY;
  const title = h("h2.grow", { "aria-live": "polite" });
  const grid = h(".calendar");
  const overrideList = h("ul.row.overrides", { "aria-label": "Overrides" });
  const progress = h("progress", { max: 7, hidden: true, "aria-label": "Days planned" });
  const generateButton = button("Generate week", generate, ".primary");
  let firstDay = today();
  let chosen = 0;

  async function load() {
    const asked = firstDay;
    const span = { from: fromWall(new Date(asked), zone).toISOString(), to: fromWall(new Date(asked + 7 * DAY), zone).toISOString() };
    const [events, overrides] = await Promise.all([
      all(`${path}/schedule`, span),
      all(`${path}/availability/overrides`, { conversation_id: CONVERSATION }),
    ]);
    if (asked !== firstDay) return;
    title.textContent = [firstDay, firstDay + 6 * DAY].map((day) => calendarDate(day, { timeZone: "UTC" })).join(" – ");
    const isFirstDraw = !grid.hasChildNodes();
    const draw = () => fill(grid, calendar({ firstDay, chosen, zone, events, overrides, onChoose, onOpen }));
    function onChoose(index) {
      chosen = index;
      draw().querySelector("[aria-pressed=true]").focus();
    }
    draw();
    if (isFirstDraw) grid.querySelector(".now")?.scrollIntoView({ block: "center" });
    fill(overrideList, overrides.map(overrideChip)).hidden = !overrides.length;
  }

  const thenReload = (action) => async (values) => {
    await action(values);
    await Promise.all([load(), loadChat(persona.id)]);
  };

  function moveTo(day) {
    [firstDay, chosen] = [day, 0];
    return load();
  }

  async function generate() {
    generateButton.disabled = true;
    try {
      let state = await post(`${path}/schedule/generate`, { scope: "week", anchor_date: new Date(firstDay).toISOString().slice(0, 10) });
      while (state.status === "generating" && !signal.aborted) {
        Object.assign(progress, { hidden: false, value: state.days_done });
        await new Promise((resolve) => setTimeout(resolve, 700));
        state = await get(`${path}/schedule/generations/${state.id}`);
        if (state.days_done !== progress.value) await load();
      }
      if (state.status === "failed") throw new Error(`The week could not be planned. ${state.reason}`);
    } finally {
      [progress.hidden, generateButton.disabled] = [true, false];
    }
  }

  function add() {
    const start = firstDay + chosen * DAY + (toWall(now(), zone).getUTCHours() + 1) * HOUR;
    const time = (name, at) => h("input", { name, type: "datetime-local", required: true, value: new Date(at).toISOString().slice(0, 16) });
    const instant = (text) => fromWall(new Date(`${text}Z`), zone);
    return openForm({
      title: "Add an event",
      verb: "Add",
      fields: [
        field("Title", h("input", { name: "title", required: true, maxlength: 200 })),
        field("Starts", time("start_at", start)),
        field("Ends", time("end_at", start + HOUR)),
        field("Availability", choice("availability_mode", MODES, "do_not_disturb")),
      ],
      submit: thenReload((event) => post(`${path}/schedule/events`, { ...event, start_at: instant(event.start_at), end_at: instant(event.end_at) })),
    });
  }

  function override() {
    return openForm({
      title: "Override the schedule",
      verb: "Override",
      fields: [
        h(".row", {}, field("Availability", choice("mode", MODES, "offline")), field("For", choice("hours", LENGTHS, "1"))),
        field("Reason", h("input", { name: "reason", placeholder: "Optional" })),
      ],
      submit: thenReload(({ mode, reason, hours }) =>
        post(`${path}/availability/overrides`, { mode, reason: reason || null, end_at: Number(hours) ? later(hours * HOUR) : null }),
      ),
    });
  }

  function onOpen(event) {
    const when = `${calendarDate(event.start_at, { weekday: "long", timeZone: zone })}, ${clock(event.start_at, zone)}–${clock(event.end_at, zone)}`;
    return openForm({
      title: event.title,
      verb: event.source === "routine" ? "Remove this once" : "Remove",
      danger: true,
      fields: [h("p", {}, `${when} · ${MODES[event.availability_mode]}`), event.description && h("p.muted.prose", {}, event.description)],
      submit: thenReload(() => remove(`${path}/schedule/events/${encodeURIComponent(event.id)}`)),
    });
  }

  function overrideChip({ id, mode, reason, end_at }) {
    const text = `${MODES[mode]}${reason ? ` · ${reason}` : ""}, until ${end_at ? soon(end_at, zone) : "removed"}`;
    const end = thenReload(() => remove(`${path}/availability/overrides/${id}`));
    return h("li", { "data-mode": mode }, h("span.prose", {}, text), iconButton("close", "Remove override", end));
  }

  listen((event) => {
    const isOurs = event.persona_id === persona.id && /^(schedule|availability)\./.test(event.type);
    if (isOurs || event.type.startsWith("stream.")) reporting(load)();
  }, signal);
  const tick = setInterval(() => grid.contains(document.activeElement) || load().catch(console.debug), 60_000);
  signal.addEventListener("abort", () => clearInterval(tick));
  reporting(load)();

  const paging = [
    iconButton("back", "Previous week", () => moveTo(firstDay - 7 * DAY)),
    iconButton("forward", "Next week", () => moveTo(firstDay + 7 * DAY)),
    button("Today", () => moveTo(today()), ".quiet"),
  ];
  const legend = Object.entries(MODES).map(([mode, label]) => h("span", { "data-mode": mode }, label));
  return h(
    ".view",
    {},
    h(".row.toolbar", {}, h(".row.grow", {}, title, progress, paging), h(".row", {}, button("Override", override), button("Add event", add), generateButton)),
    overrideList,
    grid,
    h("p.row.legend.muted", {}, legend, h("span", {}, `Times in ${zone}`)),
  );
}
