// The bar at the top of a page.

import { h, icon } from "../page/dom.js";

// The way back to the list of personas is needed only on a phone, where that list is hidden.
export const toPersonas = () => backLink("#/", "All personas", ".narrow");

export function backLink(href, label, style = "") {
  return h(`a.button.round.quiet${style}`, { href, "aria-label": label }, icon("back"));
}

// `views` holds each tab's label first, under the name that `linkOf` takes.
export function tabs(views, current, linkOf) {
  const tab = ([name, [label]]) =>
    h("a", { href: linkOf(name), "aria-current": name === current && "page" }, label);
  return h("nav.tabs", { "aria-label": "Views" }, Object.entries(views).map(tab));
}

// It takes the focus when the link that led to its page has gone.
export const heading = (text) => h("h2.clipped", { tabindex: -1 }, h("bdi", text));

export const header = (...parts) => h("header.top.bar", parts);
