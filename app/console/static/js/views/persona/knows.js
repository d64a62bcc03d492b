// The rows of the editor that say whom a persona knows.

import { input, select } from "../../page/dialogs.js";
import { button, fill, h, iconButton } from "../../page/dom.js";
import { personas } from "../../personas.js";

const MOST = 10;

export function knowsEditor(persona) {
  let shown;
  const rows = h(".stack");
  const add = button("Add someone", addRow, ".repeats");
  const element = h(
    ".stack",
    h("h3", "Knows"),
    h("p.muted", "They know these personas’ days and diaries, but nothing from their chats."),
    rows,
    h(".bar", add),
  );

  const others = () => [...personas.values()].filter(({ id }) => id !== persona.id);
  const unnamed = () => others().find(({ id }) => !read().some((one) => one.persona_id === id));
  const isTouched = () => JSON.stringify(read()) !== JSON.stringify(shown);

  function read() {
    return [...rows.children].map((row) => ({
      persona_id: row.querySelector("select").value,
      as: row.querySelector("input").value.trim(),
    }));
  }

  function rowOf({ persona_id, as }) {
    // A limited key may not list one who is already known.
    const names = { [persona_id]: persona_id };
    for (const { id, display_name } of others()) names[id] = display_name;
    const row = h(
      ".row",
      select("Who", "persona_id", names, persona_id),
      input("Known as", "as", { value: as, placeholder: "her flatmate", required: true }),
      iconButton("trash", "Remove", () => (row.remove(), offer())),
    );
    return row;
  }

  function addRow() {
    rows.append(rowOf({ persona_id: unnamed().id, as: "" }));
    rows.lastChild.querySelector("select").focus();
    offer();
  }

  function offer() {
    add.hidden = rows.children.length >= MOST || !unnamed();
    element.hidden = add.hidden && !rows.children.length;
  }

  function follow({ knows }) {
    const latest = knows.map(({ persona_id, as }) => ({ persona_id, as }));
    const hasChanged = JSON.stringify(latest) !== JSON.stringify(shown);
    if (hasChanged && !(shown && isTouched())) fill(rows, latest.map(rowOf));
    shown = latest;
    offer();
  }

  follow(persona);
  return { element, follow, edits: () => (isTouched() ? { knows: read() } : {}) };
}
