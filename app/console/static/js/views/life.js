import { CONVERSATION, all, get, personaPath, post, remove } from "../api.js";
import { button, fill, h, iconButton, reporting } from "../dom.js";
import { loadChat } from "../personas.js";
import { MODES } from "../presence.js";
import { listen } from "../stream.js";
import { DAY, HOUR, calendarDate, fromWall, now, soon, toWall } from "../time.js";
import { calendar } from "./calendar.js";
import { diary } from "./diary.js";
import { openAddEvent, openEvent, openOverride } from "./life-forms.js";

const isoDay = (wall) => new Date(wall).toISOString().slice(0, 10);

export function lifeView(persona, signal) {
  const path = personaPath(persona.id);
  const zone = persona.timezone;
  const today = () => Math.floor(toWall(now(), zone) / DAY) * DAY;
  const title = h("h2.grow", { "aria-live": "polite" });
  const grid = h(".calendar");
  const diaryPanel = h("section.diary.stack", { "aria-label": "Diary", tabindex: 0 });
  const overrideList = h("ul.row.overrides", { "aria-label": "Overrides" });
  const progress = h("progress", { max: 7, hidden: true, "aria-label": "Days planned" });
  const generateButton = button("Generate week", generate, ".primary");
  let firstDay = today();
  let chosen = 0;

  async function load() {
    const asked = firstDay;
    const span = {
      from: fromWall(new Date(asked), zone).toISOString(),
      to: fromWall(new Date(asked + 7 * DAY), zone).toISOString(),
    };
    const lived = { from: isoDay(asked - 7 * DAY), to: isoDay(asked + 6 * DAY) };
    const [events, entries, overrides] = await Promise.all([
      all(`${path}/schedule`, { ...span, conversation_id: CONVERSATION }),
      all(`${path}/diary`, lived),
      all(`${path}/availability/overrides`, { conversation_id: CONVERSATION }),
    ]);
    if (asked !== firstDay) return;
    title.textContent = [firstDay, firstDay + 6 * DAY]
      .map((day) => calendarDate(day, { timeZone: "UTC" }))
      .join(" – ");
    const isFirstDraw = !grid.hasChildNodes();
    const draw = () =>
      fill(
        grid,
        calendar({
          firstDay,
          chosen,
          zone,
          events,
          overrides,
          onChoose,
          onOpen: reporting(onOpen),
        }),
      );
    function onChoose(index) {
      chosen = index;
      draw().querySelector("[aria-pressed=true]").focus();
    }
    draw();
    fill(diaryPanel, diary(entries, persona.display_name));
    if (isFirstDraw) grid.querySelector(".now")?.scrollIntoView({ block: "center" });
    fill(overrideList, overrides.map(overrideChip)).hidden = !overrides.length;
  }

  const reload = () => Promise.all([load(), loadChat(persona.id)]);

  function moveTo(day) {
    [firstDay, chosen] = [day, 0];
    return load();
  }

  async function generate() {
    generateButton.disabled = true;
    try {
      let state = await post(`${path}/schedule/generate`, {
        scope: "week",
        anchor_date: isoDay(firstDay),
      });
      while (state.status === "generating" && !signal.aborted) {
        Object.assign(progress, { hidden: false, value: state.days_done });
        await new Promise((resolve) => setTimeout(resolve, 700));
        state = await get(`${path}/schedule/generations/${state.id}`);
        if (state.days_done !== progress.value) await load();
      }
      if (state.status === "failed")
        throw new Error(`The week could not be planned. ${state.reason}`);
    } finally {
      [progress.hidden, generateButton.disabled] = [true, false];
    }
  }

  async function add() {
    const nextHour = toWall(now(), zone).getUTCHours() + 1;
    if (await openAddEvent(persona, firstDay + chosen * DAY + nextHour * HOUR)) await reload();
  }

  async function override() {
    if (await openOverride(persona)) await reload();
  }

  async function onOpen(event) {
    if (await openEvent(persona, event)) await reload();
  }

  function overrideChip({ id, mode, reason, end_at }) {
    const text = `${MODES[mode]}${reason ? ` · ${reason}` : ""}, until ${end_at ? soon(end_at, zone) : "removed"}`;
    const end = () => remove(`${path}/availability/overrides/${id}`).then(reload);
    return h(
      "li",
      { "data-mode": mode },
      h("span.prose", {}, text),
      iconButton("close", "Remove override", end),
    );
  }

  listen((event) => {
    const isOurs = event.persona_id === persona.id && /^(schedule|availability)\./.test(event.type);
    if (isOurs || event.type.startsWith("stream.")) reporting(load)();
  }, signal);
  const tick = setInterval(
    () => grid.contains(document.activeElement) || load().catch(console.debug),
    60_000,
  );
  signal.addEventListener("abort", () => clearInterval(tick));
  reporting(load)();

  const paging = [
    iconButton("back", "Previous week", () => moveTo(firstDay - 7 * DAY)),
    iconButton("forward", "Next week", () => moveTo(firstDay + 7 * DAY)),
    button("Today", () => moveTo(today()), ".quiet"),
  ];
  const legend = Object.entries(MODES).map(([mode, label]) =>
    h("span", { "data-mode": mode }, label),
  );
  return h(
    ".view",
    {},
    h(
      ".row.toolbar",
      {},
      h(".row.grow", {}, title, progress, paging),
      h(".row", {}, button("Override", override), button("Add event", add), generateButton),
    ),
    overrideList,
    h(".days", {}, grid, diaryPanel),
    h("p.row.legend.muted", {}, legend, h("span", {}, `Times in ${zone}`)),
  );
}
