// Figures as the page writes them. One that is not known is a dash.

import { calendarDate } from "../../words/time.js";

const written = (options) => (value) => (value == null ? "–" : value.toLocaleString("en", options));

export const count = written({ maximumFractionDigits: 1 });
export const short = written({ notation: "compact", maximumSignificantDigits: 3 });
export const share = written({ style: "percent" });

const CURRENCY = { style: "currency", currency: "USD" };
const cents = written(CURRENCY);
const fractions = written({ ...CURRENCY, maximumSignificantDigits: 2 });
export const dollars = (value) => (value > 0 && value < 0.01 ? fractions : cents)(value);
export const shortDollars = written({
  ...CURRENCY,
  notation: "compact",
  maximumSignificantDigits: 3,
});

// A cost that is only partly known must not look whole.
export function money({ cost, priced_cost }) {
  if (cost != null) return dollars(cost);
  return priced_cost ? `over ${dollars(priced_cost)}` : "no price";
}

export const dayName = (day, options) => calendarDate(day, { timeZone: "UTC", ...options });
export const sum = (rows, name) => rows.reduce((total, row) => total + row[name], 0);
