// What is plotted. A series has a `height` for one day, and a `figure` for any number of days.
// Each is drawn in front of the one before.

import { count, money, share, short, shortDollars, sum } from "./numbers.js";

function total(label, name, colour, height = (day) => day[name]) {
  return { label, colour, height, figure: (days) => count(sum(days, name)) };
}

// Each day's rate weighs as much as the day had new people.
function retention(label, name, colour) {
  function figure(days) {
    const known = days.filter((day) => day[name] != null);
    const returned = known.reduce((people, day) => people + day[name] * day.new_people, 0);
    return share(known.length ? returned / sum(known, "new_people") : null);
  }
  return { label, colour, height: (day) => day[name], figure };
}

function spent(days) {
  const priced_cost = sum(days, "priced_cost");
  return money({ priced_cost, cost: days.some(({ cost }) => cost == null) ? null : priced_cost });
}

function active(days) {
  const people = sum(days, "active_people") / days.length;
  return count(people < 10 ? people : Math.round(people)) + (days.length > 1 ? " a day" : "");
}

const COUNTS = { tick: short, note: "" };

export const CHARTS = [
  {
    ...COUNTS,
    title: "People",
    series: [
      { ...total("Active", "active_people", "soft"), figure: active },
      total("New", "new_people", "strong"),
    ],
  },
  {
    title: "Came back",
    note: "by the day they were new",
    isLines: true,
    top: 1,
    tick: share,
    series: [
      retention("Day 1", "retention_1", "strong"),
      retention("Day 7", "retention_7", "green"),
      retention("Day 30", "retention_30", "amber"),
    ],
  },
  {
    ...COUNTS,
    title: "Messages",
    series: [
      total("From personas", "persona_messages", "soft", (day) => day.messages),
      total("From users", "user_messages", "strong"),
    ],
  },
  {
    title: "Cost",
    note: "estimated",
    least: 0.02,
    tick: shortDollars,
    series: [
      { label: "Spent", colour: "green", height: (day) => day.priced_cost, figure: spent },
      {
        ...total("Unpriced tokens", "unpriced_tokens", "amber"),
        height: (day) => (day.cost == null ? day.priced_cost : 0),
      },
    ],
  },
  {
    ...COUNTS,
    title: "Openers",
    series: [total("Sent", "openers", "soft"), total("Answered", "openers_answered", "strong")],
  },
  {
    ...COUNTS,
    title: "Notices and failures",
    series: [
      total("Notices", "notices", "soft", (day) => day.notices + day.failed_turns),
      total(
        "Crisis notices",
        "crisis_notices",
        "amber",
        (day) => day.crisis_notices + day.failed_turns,
      ),
      total("Failed turns", "failed_turns", "red"),
    ],
  },
];
