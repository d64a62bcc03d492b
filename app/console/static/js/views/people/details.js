// What the pages of a person and of a conversation both show.

import { h } from "../../page/dom.js";

export const tokensADay = (budget) =>
  budget && `${budget.tokens_per_day.toLocaleString("en")} tokens a day`;

export function details(values) {
  const pair = ([label, value]) => [
    h("dt.muted", label),
    value ? h("dd.prose", h("bdi", value)) : h("dd.muted", "Not set"),
  ];
  return h("dl.details", Object.entries(values).map(pair));
}

export function missing(title, text) {
  return h(".empty", { role: "status" }, h("h2", title), h("p.muted.prose", text));
}
