// Typing "@" in a room's message box offers those who are in it.

import { avatar, fill, h } from "../../page/dom.js";
import { splitAtMentions } from "../../words/mentions.js";
import { faceOf } from "./faces.js";

const MOST_OFFERED = 12;
const BEGUN = /(?<!\w)@([^@\n]{0,40})$/u;

function everyoneIn({ personas, members }) {
  const people = (members ?? []).map(({ person_id: id, name }) => faceOf({ id, name }));
  return [...personas, ...people];
}

// What may follow an "@" for each id: the whole name, or its first word.
export function namesIn(room) {
  const spellings = (name) => [name, name.split(" ")[0]].filter(Boolean);
  return new Map(everyoneIn(room).map(({ id, display_name: name }) => [id, spellings(name)]));
}

export function mentioning(room, box) {
  const element = h("ul.offers", {
    id: "offers",
    role: "listbox",
    "aria-label": "Mention",
    hidden: true,
  });
  const picked = new Map(); // Which of two with one name was meant.
  let [offered, current] = [[], 0];
  const begun = () => box.value.slice(0, box.selectionStart).match(BEGUN);

  function offer() {
    const typed = begun()?.[1].toLowerCase();
    const fits = ({ display_name: name }) => ` ${name.toLowerCase()}`.includes(` ${typed}`);
    // A space at the end finishes the mention, so that Enter then sends.
    const isOpen = typed !== undefined && !typed.endsWith(" ");
    show(isOpen ? everyoneIn(room).filter(fits).slice(0, MOST_OFFERED) : []);
  }

  function show(some, place = 0) {
    [offered, current] = [some, place];
    const option = (one, at) =>
      h(
        "li.bar",
        {
          id: `offer-${at}`,
          role: "option",
          "aria-selected": String(at === current),
          onmousedown: (event) => event.preventDefault(), // The box keeps the focus.
          onclick: () => pick(one),
        },
        avatar(one),
        h("bdi.clipped", one.display_name),
      );
    fill(element, offered.map(option)).hidden = !offered.length;
    box.setAttribute("aria-activedescendant", offered.length ? `offer-${current}` : "");
    element.children[current]?.scrollIntoView({ block: "nearest" });
  }

  function pick({ id, display_name: name }) {
    const start = begun()?.index ?? box.selectionStart;
    picked.set(name.toLowerCase(), id);
    box.setRangeText(`@${name} `, start, box.selectionStart, "end");
    box.dispatchEvent(new Event("input"));
  }

  function onKey(event) {
    if (!offered.length || event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: offered.length - 1 }[event.key];
    if (step !== undefined) show(offered, (current + step) % offered.length);
    else if (["Enter", "Tab"].includes(event.key) && !event.shiftKey) pick(offered[current]);
    else if (event.key === "Escape") show([]);
    else return;
    event.preventDefault();
    event.stopImmediatePropagation();
  }

  // A whole name wins over someone else's first name.
  function idsIn(text) {
    const names = [...namesIn(room)];
    const parts = splitAtMentions(
      text,
      names.flatMap(([, spellings]) => spellings),
    );
    const ids = parts
      .filter((_, place) => place % 2)
      .map((part) => {
        const typed = part.slice(1).toLowerCase();
        const called = (way) =>
          names.filter(([, spellings]) => spellings[way]?.toLowerCase() === typed);
        const fitting = [...called(0), ...called(1)].map(([id]) => id);
        return fitting.find((id) => id === picked.get(typed)) ?? fitting[0];
      });
    return [...new Set(ids)].filter(Boolean);
  }

  box.setAttribute("aria-controls", element.id);
  box.addEventListener("keydown", onKey, { capture: true });
  for (const type of ["input", "click"]) box.addEventListener(type, offer);
  box.addEventListener("blur", () => show([]));
  return { element, idsIn };
}
