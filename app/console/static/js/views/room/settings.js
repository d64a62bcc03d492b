// Making a room, changing it and erasing it.

import { linkToRoom } from "../../addresses.js";
import { dropStored, theRoom } from "../../kept/erasure.js";
import { newId } from "../../kept/files.js";
import { closingButton, confirm, input, openForm, select } from "../../page/dialogs.js";
import { avatar, button, fill, h } from "../../page/dom.js";
import { personas } from "../../personas.js";
import { forgetRoom, keepRoom, placeOfRoom } from "../../rooms.js";
import { get, put, remove, roomPath, saveAs } from "../../server/api.js";
import { PACES, YES_OR_NO } from "../../words/settings.js";
import { USERS_ZONE } from "../../words/time.js";

const MOST_PERSONAS = 10;

const titleField = (value) =>
  input("Title", "title", {
    value,
    required: true,
    maxlength: 200,
    dir: "auto",
    autocomplete: "off",
  });

export function openNewRoom() {
  const [chooser, id] = [personaChooser([]), `room-${newId()}`];
  return openForm({
    title: "New room",
    verb: "Create",
    fields: [titleField(), chooser.element],
    async submit({ title }) {
      keepRoom(await put(roomPath(id), { title, persona_ids: chooser.chosen() }));
      // The server may not know the browser's zone, and the room works without it.
      await put(roomPath(id), { settings: { timezone: USERS_ZONE } }).catch(console.debug);
      location.hash = linkToRoom(id);
    },
  });
}

export async function openSettings(id) {
  const path = roomPath(id);
  const room = await get(path);
  const { talkativeness, pace, minor } = room.settings;
  const chooser = personaChooser(room.persona_ids);
  const shown = {
    talkativeness: String(Math.round(talkativeness * 100)),
    pace: pace && typeof pace !== "string" ? "custom" : (pace ?? ""),
    minor: minor ? "true" : undefined,
  };
  const paces = {
    "": "Each persona's own",
    ...PACES,
    ...(shown.pace === "custom" && { custom: "Custom" }),
  };

  // Only what was changed is sent, so that a change made elsewhere is not undone.
  async function submit(values) {
    const typed = {
      talkativeness: values.talkativeness / 100,
      pace: values.pace || null,
      minor: values.minor === "true" || null,
    };
    const changed = Object.entries(typed).filter(([field]) => values[field] !== shown[field]);
    const change = { settings: Object.fromEntries(changed) };
    if (values.title !== room.title) change.title = values.title;
    // If it has been erased meanwhile, a PUT could make it again.
    const { persona_ids: current } = await get(path);
    if (chooser.isChanged()) change.persona_ids = chooser.chosen(current);
    keepRoom(await put(path, change));
  }

  return openForm({
    title: "Room settings",
    verb: "Save",
    shows: [theRoom(id)],
    submit,
    fields: [
      titleField(room.title),
      chooser.element,
      talkativenessField(shown.talkativeness),
      select("Pace", "pace", paces, shown.pace),
      minor && select("The rules for minors hold for the whole room", "minor", YES_OR_NO, "true"),
      h(
        ".row",
        button("Export", () => saveAs(`${id}.json`, `${path}/export`)),
        closingButton("Erase the room", () => openErase(room), ".danger"),
      ),
    ],
  });
}

function openErase(room) {
  const warning = `All messages in ${room.title} go, with all that its personas learned there. This cannot be undone.`;
  async function submit() {
    await remove(roomPath(room.id));
    dropStored(placeOfRoom(room).space_name);
    location.replace("#/");
    forgetRoom(room.id);
  }
  return confirm("Erase this room?", warning, "Erase", submit, [theRoom(room.id)]);
}

function talkativenessField(value) {
  const field = input("Talkativeness", "talkativeness", { type: "range", min: 0, max: 100, value });
  const [slider, meaning] = [field.lastChild, h("p.muted")];
  slider.oninput = () => {
    const how =
      slider.value === "0"
        ? "they speak only when addressed"
        : "the higher, the more often they join in unasked";
    meaning.textContent = `${slider.value / 100}: ${how}.`;
  };
  slider.oninput();
  return h("div", field, meaning);
}

function personaChooser(before) {
  const offered = [...personas.values()]
    .filter(({ id, status }) => status === "ready" || before.includes(id))
    .sort((a, b) => a.display_name.localeCompare(b.display_name));
  const boxes = offered.map(({ id }) =>
    h("input", { type: "checkbox", value: id, checked: before.includes(id) }),
  );
  const label = (persona, place) =>
    h("label.bar", boxes[place], avatar(persona), h("bdi.clipped", persona.display_name));
  const [count, warning] = [h("span.muted"), h("p.problem", { role: "alert", hidden: true })];
  const added = () =>
    boxes.filter((box) => box.checked && !box.defaultChecked).map((box) => box.value);
  const removed = () =>
    boxes.filter((box) => !box.checked && box.defaultChecked).map((box) => box.value);

  function draw() {
    const ticked = boxes.filter((box) => box.checked).length;
    for (const box of boxes) box.disabled = !box.checked && ticked >= MOST_PERSONAS;
    count.textContent = ` ${ticked} of ${MOST_PERSONAS} at most`;
    const names = offered.filter(({ id }) => removed().includes(id)).map((one) => one.display_name);
    warning.hidden = !names.length;
    fill(
      warning,
      names.length > 0 &&
        `${new Intl.ListFormat("en").format(names)} will forget this room, and all that was learned in it. This cannot be undone.`,
    );
  }

  // The ticks as changes to `current`, so that a persona who was added elsewhere stays.
  function chosen(current = []) {
    const ids = [...new Set([...current, ...added()])].filter((id) => !removed().includes(id));
    if (!ids.length) throw new Error("Choose at least one persona.");
    return ids;
  }

  draw();
  const choices = h(".choices", { onchange: draw }, offered.map(label));
  const element = h("fieldset.stack", h("legend", "Personas", count), choices, warning);
  return { element, chosen, isChanged: () => added().length + removed().length > 0 };
}
