// One person: their fields, their conversations, and what can be done about them.

import { PEOPLE, isId, lastVisited, linkToRoom } from "../../addresses.js";
import { get, personPath, post, put, saveAs, send } from "../../server/api.js";
import {
  closeDialogsShowing,
  confirm,
  input,
  openDialog,
  openForm,
  select,
} from "../../page/dialogs.js";
import { avatar, button, fill, h } from "../../page/dom.js";
import { thePerson } from "../../kept/erasure.js";
import { personas } from "../../personas.js";
import { YES_OR_NO, zones } from "../../words/settings.js";
import { listen, mayHaveMissed } from "../../server/stream.js";
import { calendarDate, clock } from "../../words/time.js";
import { explain } from "../../words/wording.js";
import { backLink, header, heading } from "../header.js";
import { roomEntry } from "../room/faces.js";
import { details, missing, tokensADay } from "./details.js";
import { conversationRow, userAvatar } from "./finding.js";
import { pagedList } from "./list.js";

// No event tells of a change to a person.
const LOOK_AGAIN_MS = { usually: 15_000, whileErasing: 1000 };

export function personPage(id, signal) {
  const path = personPath(id);
  const back = lastVisited(({ isPeople, personId }) => isPeople && !personId) ?? PEOPLE;
  const [picture, title, fields, body] = [h("span"), heading(id), h(".card"), h(".view.sheet")];
  const top = header(backLink(back, "All people"), h(".who.bar.grow", picture, title));
  const absent = missing(
    "No such person",
    "They may have been erased, or be hidden from this key.",
  );
  if (!isId(id)) return [top, absent];

  const conversations = pagedList(
    {
      path: `${path}/conversations`,
      nothing: "They have no conversation yet.",
      row,
      isOutdatedBy({ type, persona_id: personaId, conversation_id: chat, room_id }, items) {
        if (room_id) return false;
        const isAbout = (one) => one.persona_id === personaId && one.id === (chat ?? one.id);
        return /^message\.(sent|received)|\.(erased|deleted)$/.test(type) && items.some(isAbout);
      },
    },
    signal,
  );
  const rooms = pagedList(
    {
      path: "v1/rooms",
      query: { person_id: id },
      nothing: "They are in no room.",
      row: (room) => h("a.card.bar", { href: linkToRoom(room.id) }, roomEntry(room)),
      isOutdatedBy: ({ type, room_id: roomId, data }, items) =>
        type.startsWith("room.") &&
        (data.person_id === id || items.some((one) => one.id === roomId)),
    },
    signal,
  );
  const actions = h(
    ".row",
    button("Edit", async () => (await openEdit(await get(path))) && load(), ".primary"),
    button("Link code", () => openLinkCode(id)),
    button("Export", () => saveAs(`${id}.json`, `${path}/export`)),
    button("Erase", erase, ".danger"),
  );
  const present = h(
    ".stack",
    fields,
    actions,
    h("h3", "Conversations"),
    conversations.element,
    h("h3", "Rooms"),
    rooms.element,
  );
  const erasing = missing("Being erased", "It goes on even if you close this page.");
  let [person, loads, timer] = [null, 0, null];

  async function load() {
    const ticket = ++loads;
    const found = await get(path).catch((error) => error);
    if (ticket !== loads || signal.aborted) return;
    if (!(found instanceof Error)) draw(found);
    else if (found.code === "person_not_found") draw(null);
    else if (!person) fill(body, missing("This person cannot be shown", explain(found)));
    clearTimeout(timer);
    timer = setTimeout(load, LOOK_AGAIN_MS[person?.is_being_erased ? "whileErasing" : "usually"]);
  }

  function draw(found) {
    const content = !found ? absent : found.is_being_erased ? erasing : present;
    if (JSON.stringify(found) !== JSON.stringify(person)) {
      fill(picture, found && userAvatar(id, found.name));
      fill(title, h("bdi", found?.name ?? id));
      fill(fields, found && fieldsOf(found));
    }
    person = found;
    if (content.parentNode !== body) fill(body, content);
    if (content === present) [conversations, rooms].forEach((list) => list.load());
    else closeDialogsShowing([thePerson(id)]);
  }

  async function erase() {
    const warning =
      `This erases ${person.name ? `${person.name} (${id})` : id}, every conversation of theirs ` +
      "that this key opens, their messages in rooms, and all that was learned there. It cannot be undone.";
    const submit = () => send("DELETE", path, { query: { wait: 3 } });
    if (!(await confirm("Erase this person?", warning, "Erase", submit, [thePerson(id)]))) return;
    await load();
    if (!person && !signal.aborted) location.replace(back);
  }

  listen((event) => mayHaveMissed(event) && load(), signal);
  signal.addEventListener("abort", () => clearTimeout(timer));
  load();
  return [top, body];
}

function fieldsOf({ id, name, timezone, language, minor, budget, created_at }) {
  return details({
    Id: id,
    Name: name,
    "Time zone": timezone,
    Language: language,
    Minor: YES_OR_NO[minor],
    Budget: tokensADay(budget),
    Added: calendarDate(created_at, { year: "numeric" }),
  });
}

function row(conversation) {
  const { id, persona_id: personaId } = conversation;
  const persona = personas.get(personaId) ?? { id: personaId, display_name: personaId };
  return conversationRow(conversation, avatar(persona), persona.display_name, [id]);
}

function openEdit({ id, name, timezone, language, minor, budget }) {
  const shown = {
    name: name ?? "",
    timezone: timezone ?? "",
    language: language ?? "",
    minor: String(minor),
    budget: String(budget?.tokens_per_day ?? ""),
  };
  const text = (label, field, more) =>
    input(label, field, { value: shown[field], autocomplete: "off", ...more });

  // Only what was changed is sent, so that a change made elsewhere is not undone.
  async function submit(values) {
    const typed = {
      name: values.name.trim() || null,
      timezone: values.timezone || null,
      language: values.language.trim() || null,
      minor: values.minor === "true",
      budget: values.budget ? { tokens_per_day: Number(values.budget) } : null,
    };
    const changed = Object.entries(typed).filter(([field]) => values[field] !== shown[field]);
    await get(personPath(id)); // If they have been erased meanwhile, a PUT would add them again.
    await put(personPath(id), Object.fromEntries(changed));
  }

  return openForm({
    title: "Edit this person",
    verb: "Save",
    shows: [thePerson(id)],
    submit,
    fields: [
      text("Name", "name", { maxlength: 200, dir: "auto" }),
      select("Time zone", "timezone", { "": "Not set", ...zones(timezone ?? undefined) }, timezone),
      h(
        ".row",
        text("Language", "language", { maxlength: 200, placeholder: "Such as pt-BR" }),
        select("Minor", "minor", YES_OR_NO, shown.minor),
      ),
      text("Budget, in tokens a day", "budget", { type: "number", min: 0, placeholder: "Not set" }),
      h("p.muted", "A conversation that has its own name, zone or language keeps it."),
    ],
  });
}

async function openLinkCode(id) {
  const { code, expires_at: expiresAt } = await post(`${personPath(id)}/link-codes`);
  const use = `It joins one more conversation to this person, and works until ${clock(expiresAt)}.`;
  const content = h(
    ".stack",
    h("input.code", { readonly: true, value: code, "aria-label": "Code" }),
    h("p.muted", use, " Give it to nobody else: whoever uses it is taken for them."),
  );
  openDialog("Link code", content, { shows: [thePerson(id)] })
    .querySelector("input")
    .select();
}
