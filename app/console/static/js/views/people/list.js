// One of the API's lists, shown a page at a time.

import { keepSearch, readAddress } from "../../addresses.js";
import { get } from "../../server/api.js";
import { button, fill, h } from "../../page/dom.js";
import { listen, mayHaveMissed } from "../../server/stream.js";
import { explain } from "../../words/wording.js";

const PAGE = 50;
const TYPING_MS = 250;

// `row` makes an item's link or button. `isOutdatedBy` takes an event and the items that are shown.
export function pagedList({ path, query, row, nothing, isOutdatedBy }, signal) {
  const [list, status] = [h("ul.entries.stack"), h("p.muted", { role: "status" }, "Loading…")];
  const more = Object.assign(button("Show more", showMore), { hidden: true });
  let shown = { q: "", items: [], next_cursor: null };
  let [wanted, loads] = ["", 0];

  const read = (q, limit, cursor) => get(path, { ...query, q: q || null, limit, cursor });

  // Without a new search, all that is shown is read again.
  async function load(q = wanted) {
    const ticket = ++loads;
    const limit = q === shown.q ? Math.min(1000, Math.max(PAGE, shown.items.length)) : PAGE;
    wanted = q;
    const page = await read(q, limit).catch((error) => ({ items: [], problem: explain(error) }));
    if (ticket === loads) draw({ ...page, q });
  }

  async function showMore() {
    const before = shown;
    const page = await read(before.q, PAGE, before.next_cursor);
    if (shown !== before) return;
    draw({ ...page, q: before.q, items: [...before.items, ...page.items] });
    list.children[before.items.length]?.firstChild.focus({ preventScroll: true });
  }

  function draw(next) {
    if (JSON.stringify(next.items) !== JSON.stringify(shown.items)) {
      const place = [...list.children].findIndex((item) => item.matches(":focus-within"));
      fill(list, ...next.items.map((item) => h("li", row(item))));
      const isFocused = ({ id, persona_id }) =>
        id === shown.items[place]?.id && persona_id === shown.items[place].persona_id;
      list.children[next.items.findIndex(isFocused)]?.firstChild.focus({ preventScroll: true });
    }
    shown = next;
    more.hidden = !next.next_cursor;
    status.hidden = next.items.length > 0;
    status.textContent = next.problem ?? (next.q ? "Nothing matches." : nothing);
  }

  listen((event) => (mayHaveMissed(event) || isOutdatedBy?.(event, shown.items)) && load(), signal);
  document.addEventListener("visibilitychange", () => document.hidden || load(), { signal });
  return { element: h(".stack", list, status, more), load };
}

// What is searched for is kept in the address.
export function searchedList({ label, placeholder, ...options }, signal) {
  const { element, load } = pagedList(options, signal);
  const attributes = { type: "search", "aria-label": label, placeholder, maxlength: 200 };
  const box = h("input", { ...attributes, dir: "auto", oninput });
  let timer;

  function oninput() {
    clearTimeout(timer);
    timer = setTimeout(() => load(box.value.trim()), TYPING_MS);
    keepSearch(box.value.trim());
  }

  const followAddress = () => load((box.value = readAddress().search));
  addEventListener("hashchange", followAddress, { signal });
  followAddress();
  return h(".view.sheet", h(".stack", h(".bar", { role: "search" }, box), element));
}

// A row's content: a title, notes below it, and a remark at its end. Anyone may have written them.
export function entry(picture, title, notes, remark) {
  const parts = notes.filter(Boolean).map((note, place) => [place > 0 && " · ", h("bdi", note)]);
  return [
    picture,
    h("span.grow", h("strong.clipped", h("bdi", title)), h("span.muted.clipped", parts)),
    remark && h("span.muted.remark", remark),
  ];
}
