// One chart: a bar or a point for each day. The plot stretches, so its labels are outside it.

import { fill, h, svg } from "../../page/dom.js";
import { dayName } from "./numbers.js";

const HEIGHT = 100;

// `chart` is one of CHARTS. `choose` is told the place of the day under the pointer, or null.
export function drawChart(chart, days, choose) {
  const top = chart.top ?? roundUp(chart, days);
  const y = (value) => HEIGHT * (1 - value / top);
  const marks = chart.series.map((series) =>
    svg("path", {
      class: `${chart.isLines ? "curve" : "bars"} ${series.colour}`,
      d: (chart.isLines ? line : bars)(days.map(series.height), y),
    }),
  );
  const cursor = svg("rect", { class: "cursor", y: 0, width: 1, height: HEIGHT });
  const box = { viewBox: `0 0 ${days.length} ${HEIGHT}`, preserveAspectRatio: "none" };
  const plot = h(
    ".plot",
    { tabindex: 0, role: "group", "aria-label": `${chart.title} by day. Use the arrow keys.` },
    svg("svg", { ...box, "aria-hidden": "true" }, cursor, marks),
  );
  const [when, legend] = [h("span.muted"), h("dl.readout")];
  let chosen = null;

  const within = (place) => Math.max(0, Math.min(days.length - 1, place));
  function point({ clientX }) {
    const { left, width } = plot.getBoundingClientRect();
    choose(within(Math.floor(((clientX - left) / width) * days.length)));
  }
  plot.onpointermove = plot.onpointerdown = point;
  plot.onpointerleave = ({ pointerType }) => pointerType === "mouse" && choose(null);
  plot.onfocus = () => {
    legend.ariaLive = "polite";
    choose(chosen ?? days.length - 1);
  };
  plot.onblur = () => {
    legend.ariaLive = null;
    choose(null);
  };
  plot.onkeydown = ({ key }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (step) choose(within((chosen ?? days.length) + step));
  };

  // The legend gives the figures of the chosen day, or else of the whole range.
  function show(place) {
    chosen = place;
    const shown = place == null ? days : [days[place]];
    cursor.setAttribute("x", place ?? 0);
    cursor.setAttribute("visibility", place == null ? "hidden" : "visible");
    when.textContent = place == null ? chart.note : dayName(days[place].day, { weekday: "short" });
    const entry = ({ label, colour, figure }) =>
      h("div", h(`dt.${colour}`, label), h("dd", figure(shown)));
    fill(legend, chart.series.map(entry));
  }

  show(null);
  const ticks = [top, top / 2, 0].map((value) => h("span", chart.tick(value)));
  const year = days.length > 180 ? "numeric" : undefined;
  const dates = [days[0], days[days.length >> 1], days.at(-1)].map(({ day }) =>
    h("span", dayName(day, { year })),
  );
  const element = h(
    "section.card.chart",
    { "aria-label": chart.title },
    h(".bar", h("h3.grow", chart.title), when),
    legend,
    h(".axes", h(".ticks", { "aria-hidden": "true" }, ticks), plot, h(".dates", dates)),
  );
  return { element, show };
}

// A round number that is at least the highest bar, and whose half is round too.
function roundUp({ series, least = 2 }, days) {
  const heights = series.flatMap(({ height }) => days.map(height));
  const most = Math.max(least, ...heights);
  const unit = 10 ** Math.floor(Math.log10(most));
  return unit * [1, 2, 4, 6, 8, 10].find((step) => step * unit >= most);
}

function bars(values, y) {
  const width = values.length > 100 ? 1 : 0.72;
  const bar = (value, x) => `M${x + (1 - width) / 2} ${HEIGHT}V${y(value)}h${width}V${HEIGHT}Z`;
  return values.map((value, x) => (value ? bar(value, x) : "")).join("");
}

// It breaks where a value is not known. A value with no neighbour is a dot.
function line(values, y) {
  const step = (value, x) => `${values[x - 1] == null ? "M" : "L"}${x + 0.5} ${y(value)}h0`;
  return values.map((value, x) => (value == null ? "" : step(value, x))).join("");
}
