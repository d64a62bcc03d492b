// Whom the console writes as in a room, so that one tester can play several people.

import { isId } from "../../addresses.js";
import { origin, storageChanged, theRoom } from "../../kept/erasure.js";
import { newId } from "../../kept/files.js";
import { input, openForm } from "../../page/dialogs.js";
import { fill, h, reporting } from "../../page/dom.js";
import { post } from "../../server/api.js";

const SOMEONE_NEW = "/new"; // No id has a slash.

export class Writer {
  #select = h("select", { onchange: reporting(() => this.#choose()) });
  #shown;
  element = h("label.chooser.bar.muted", "Write as", this.#select);

  constructor(room, place) {
    Object.assign(this, { room, place, key: `offhours.writer.${place.space_name}` });
  }

  // It is null until someone is chosen, so that nobody writes as a real user by accident.
  get id() {
    return JSON.parse(localStorage.getItem(this.key))?.person_id ?? null;
  }

  draw() {
    const members = this.room.members ?? [];
    const byName = Map.groupBy(members, ({ name }) => name);
    const labels = members.map(({ person_id: id, name }) => [
      id,
      !name ? id : byName.get(name).length > 1 ? `${name} (${id})` : name,
    ]);
    const now = JSON.stringify([labels, this.id]);
    if (now === this.#shown) return;
    this.#shown = now;
    fill(
      this.#select,
      h("option", { value: "", hidden: true }, "Choose…"),
      labels.map(([value, label]) => h("option", { value }, label)),
      h("option", { value: SOMEONE_NEW }, "Someone new…"),
    );
    this.#select.value = this.id ?? "";
  }

  // Resolves to their id, or to null if the form is closed.
  async add() {
    const personId = await openAddPerson(this.room);
    if (personId) this.#become(personId);
    return personId;
  }

  async #choose() {
    if (this.#select.value !== SOMEONE_NEW) return this.#become(this.#select.value);
    this.#select.value = this.id ?? "";
    await this.add();
  }

  #become(person_id) {
    localStorage.setItem(this.key, JSON.stringify({ person_id, ...origin(this.place) }));
    storageChanged();
    this.element.closest("form").querySelector("textarea").focus();
  }
}

// Asking for a token is how the API has someone join before they write. The token is not kept.
async function openAddPerson(room) {
  let personId;
  const isDone = await openForm({
    title: "Write as someone new",
    verb: "Join",
    shows: [theRoom(room.id)],
    fields: [
      input("Name", "name", { required: true, maxlength: 200, dir: "auto", autocomplete: "off" }),
      input("Person's id", "person_id", { placeholder: "Optional", autocomplete: "off" }),
      h(
        "p.muted",
        "They are added to People. Give an id to bring in someone who is there already.",
      ),
    ],
    async submit({ name, person_id: given }) {
      const fromName = `console:${name.trim().toLowerCase().replace(/\s+/g, "-")}`;
      personId = given.trim() || (isId(fromName) ? fromName : `console:${newId()}`);
      await post(`${room.path}/tokens`, { person_id: personId, name: name.trim(), ttl_seconds: 1 });
      await room.load();
    },
  });
  return isDone ? personId : null;
}
