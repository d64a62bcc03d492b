import { CONVERSATION, all, personaPath, remove } from "../../server/api.js";
import { concerns, ownChat } from "../../chats.js";
import { closeDialogsShowing } from "../../page/dialogs.js";
import { button, fill, h, iconButton, reporting } from "../../page/dom.js";
import { loadChat } from "../../personas.js";
import { MODES } from "../../words/presence.js";
import { listen, mayHaveMissed } from "../../server/stream.js";
import {
  DAY,
  HOUR,
  calendarDate,
  clock,
  fromWall,
  isElsewhere,
  now,
  placeOf,
  soon,
  toWall,
} from "../../words/time.js";
import { calendar } from "./calendar.js";
import { diary } from "./diary.js";
import { openAddEvent, openEvent, openOverride } from "./forms.js";
import { planning } from "./planning.js";

const isoDay = (wall) => new Date(wall).toISOString().slice(0, 10);

export function lifeView(persona, signal) {
  const path = personaPath(persona.id);
  const zone = persona.timezone;
  const today = () => Math.floor(toWall(now(), zone) / DAY) * DAY;
  const title = h("h2.grow", { "aria-live": "polite" });
  const grid = h(".calendar");
  const diaryPanel = h("section.diary.stack", { "aria-label": "Diary", tabindex: 0 });
  const overrideList = h("ul.row.overrides", { "aria-label": "Overrides" });
  const clocks = h("span");
  const week = planning(persona, {
    firstDay: () => isoDay(firstDay),
    hasGenerated: () => shown.some((event) => event.source === "generated"),
  });
  let shown = [];
  let firstDay = today();
  let chosen = 0;
  let loads = 0;

  async function load() {
    const [asked, ticket] = [firstDay, ++loads];
    const [from, to] = [asked, asked + 7 * DAY].map((day) => fromWall(day, zone).toISOString());
    const lived = { from: isoDay(asked - 7 * DAY), to: isoDay(asked + 6 * DAY) };
    const [events, entries, overrides] = await Promise.all([
      all(`${path}/schedule`, { from, to, conversation_id: CONVERSATION }),
      all(`${path}/diary`, lived),
      all(`${path}/availability/overrides`, { conversation_id: CONVERSATION }),
    ]);
    if (ticket !== loads) return;
    const ids = new Set(events.map(({ id }) => id));
    closeDialogsShowing(shown.map(({ id }) => id).filter((id) => !ids.has(id)));
    shown = events;
    const theirs = `Times are ${persona.display_name}'s: ${clock(now(), zone)} in ${placeOf(zone)}`;
    clocks.textContent = isElsewhere(zone) ? `${theirs}, ${clock(now())} for you` : theirs;
    week.load().catch(console.debug);
    title.textContent = [firstDay, firstDay + 6 * DAY]
      .map((day) => calendarDate(day, { timeZone: "UTC" }))
      .join(" – ");
    const isFirstDraw = !grid.hasChildNodes();
    const draw = () =>
      fill(grid, calendar({ firstDay, chosen, zone, events, overrides, onChoose, onOpen }));
    function onChoose(index) {
      chosen = index;
      draw().querySelector("[aria-pressed=true]").focus();
    }
    draw();
    fill(diaryPanel, diary(entries, persona.display_name));
    if (isFirstDraw) grid.scrollTop = grid.querySelector(".now")?.offsetTop - grid.clientHeight / 2;
    fill(overrideList, overrides.map(overrideChip)).hidden = !overrides.length;
  }

  const reload = () => Promise.all([load(), loadChat(persona.id)]);
  const reloadIfChanged = (isChanged) => isChanged && reload();

  function moveTo(day) {
    [firstDay, chosen] = [day, 0];
    return load();
  }

  const nextHour = () => firstDay + chosen * DAY + (toWall(now(), zone).getUTCHours() + 1) * HOUR;
  const add = () => openAddEvent(persona, nextHour()).then(reloadIfChanged);
  const override = () => openOverride(persona).then(reloadIfChanged);
  const onOpen = reporting((event, note) => openEvent(persona, event, note).then(reloadIfChanged));

  function overrideChip({ id, mode, reason, end_at }) {
    const text = `${MODES[mode]}${reason ? ` · ${reason}` : ""}, until ${end_at ? `${soon(end_at, zone)} in ${placeOf(zone)}` : "removed"}`;
    const end = () => remove(`${path}/availability/overrides/${id}`).then(reload);
    return h(
      "li.bar",
      { "data-mode": mode },
      h("span.prose", text),
      iconButton("close", "Remove override", end),
    );
  }

  listen((event) => {
    const isOurs =
      concerns(ownChat(persona), event) &&
      /^(schedule\.|availability\.|persona\.updated|conversation\.erased)/.test(event.type);
    if (isOurs || mayHaveMissed(event)) load().catch(console.debug);
  }, signal);
  const tick = setInterval(
    () => grid.contains(document.activeElement) || load().catch(console.debug),
    60_000,
  );
  signal.addEventListener("abort", () => clearInterval(tick));
  reporting(load)();

  const paging = [
    iconButton("back", "Previous week", () => moveTo(firstDay - 7 * DAY), ".quiet.repeats"),
    iconButton("forward", "Next week", () => moveTo(firstDay + 7 * DAY), ".quiet.repeats"),
    button("Today", () => moveTo(today()), ".quiet"),
  ];
  const legend = Object.entries(MODES).map(([mode, label]) =>
    h("span", { "data-mode": mode }, label),
  );
  return h(
    ".view.life",
    h(
      ".row.toolbar",
      h(".row.grow", title, week.progress, paging),
      h(".row", button("Override", override), button("Add event", add), week.start),
    ),
    week.problem,
    overrideList,
    h("p.row.legend.muted", legend, clocks),
    h(".days", grid, diaryPanel),
  );
}
