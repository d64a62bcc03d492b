// How the personas are used, and what that costs.

import { isId, linkToInsights, readAddress } from "../../addresses.js";
import { button, fill, h } from "../../page/dom.js";
import { changes, personas } from "../../personas.js";
import { all, get } from "../../server/api.js";
import { listen, mayHaveMissed } from "../../server/stream.js";
import { DAY, later } from "../../words/time.js";
import { explain } from "../../words/wording.js";
import { header, heading, tabs, toPersonas } from "../header.js";
import { drawChart } from "./chart.js";
import { CHARTS } from "./charts.js";
import { count, money, share, short } from "./numbers.js";

const RANGES = { 7: ["Week"], 30: ["30 days"], 90: ["90 days"], 365: ["Year"] };
const EVERY_MS = 60_000;

function asked() {
  const { persona = "", days } = readAddress().insights ?? {};
  return { persona: isId(persona) ? persona : "", days: Object.hasOwn(RANGES, days) ? days : "30" };
}

export function insightsPage(signal) {
  const onchange = () => (location.hash = linkToInsights(whose.value, asked().days));
  const whose = h("select.whose", { "aria-label": "Persona", onchange });
  const [ranges, content] = [h(".ranges"), h(".stack", h("p.muted", "Loading…"))];
  let [loads, shown] = [0, null];

  function listPersonas() {
    const { persona } = asked();
    const names = new Map([...personas.values()].map((one) => [one.id, one.display_name]));
    if (persona && !names.has(persona)) names.set(persona, persona);
    const byName = [...names].sort((a, b) => a[1].localeCompare(b[1]));
    const option = ([value, name]) => h("option", { value }, name);
    if (document.activeElement !== whose)
      fill(whose, [["", "All personas"], ...byName].map(option));
    whose.value = persona;
  }

  async function load() {
    const ticket = ++loads;
    const found = await read(asked()).catch((error) => ({ problem: explain(error) }));
    if (ticket !== loads || JSON.stringify(found) === shown) return;
    shown = JSON.stringify(found);
    const { problem } = found;
    fill(
      content,
      problem ? h(".empty", h("p.problem", problem), button("Try again", load)) : report(found),
    );
  }

  function followAddress() {
    const { persona, days } = asked();
    const hadFocus = ranges.matches(":focus-within");
    fill(
      ranges,
      tabs(RANGES, days, (range) => linkToInsights(persona, range)),
    );
    if (hadFocus) ranges.querySelector("[aria-current]").focus();
    listPersonas();
    load();
  }

  const isInUse = () => document.hidden || content.matches(":focus-within");
  const timer = setInterval(() => isInUse() || load(), EVERY_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  addEventListener("hashchange", followAddress, { signal });
  changes.addEventListener("change", listPersonas, { signal });
  listen((event) => mayHaveMissed(event) && load(), signal);
  followAddress();
  return [
    header(toPersonas(), h(".grow", heading("Insights")), whose, ranges),
    h(".view.sheet.insights", content),
  ];
}

async function read({ persona, days }) {
  const date = (ago) =>
    later(-ago * DAY)
      .toISOString()
      .slice(0, 10);
  const query = { from: date(days - 1), to: date(0), persona_id: persona || null };
  const usage = (group_by) => all("v1/usage", { ...query, group_by });
  const [{ items }, models, purposes] = await Promise.all([
    get("v1/insights", query),
    usage("model"),
    usage("purpose"),
  ]);
  return { days: items, models, purposes };
}

function report({ days, models, purposes }) {
  if (!days.some((day) => day.messages || day.notices || day.failed_turns || day.cost !== 0))
    return h(
      ".empty",
      h("h2", "Nothing in these days"),
      h("p.muted", "The charts appear once someone writes."),
    );
  const choose = (place) => charts.forEach((chart) => chart.show(place));
  const charts = CHARTS.map((chart) => drawChart(chart, days, choose));
  return [
    h(
      ".charts",
      charts.map(({ element }) => element),
      bill("Model", "model", models),
      bill("Purpose", "purpose", purposes),
    ),
    h(
      "p.muted",
      "Days are in UTC, and today is not over. ",
      models.some(({ model, cost }) => model && cost == null) &&
        "Set OFFHOURS_PRICES for a model that has no price.",
    ),
  ];
}

function bill(title, key, rows) {
  const tokens = (row) => row.prompt_tokens + row.completion_tokens;
  const dearest = rows.toSorted((a, b) => b.priced_cost - a.priced_cost || tokens(b) - tokens(a));
  const line = (row) =>
    h(
      "tr",
      h("th", { scope: "row" }, h("bdi", row[key] ?? "Not recorded")),
      h(
        "td",
        short(row.calls),
        row.failed_calls > 0 && h("small", `${count(row.failed_calls)} failed`),
      ),
      h(
        "td",
        short(tokens(row)),
        row.cached_tokens > 0 && h("small", `${share(row.cached_tokens / tokens(row))} cached`),
      ),
      h("td", money(row)),
    );
  const head = h(
    "tr",
    [title, "Calls", "Tokens", "Cost"].map((name) => h("th", { scope: "col" }, name)),
  );
  return h(
    "section.card.bill",
    h("table", { "aria-label": `Cost by ${key}` }, h("thead", head), h("tbody", dearest.map(line))),
  );
}
