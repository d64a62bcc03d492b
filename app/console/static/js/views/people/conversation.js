// Any user's conversation. Its views only read, so the user can notice nothing.

import { isId, lastVisited, linkTo, linkToConversation, linkToPerson } from "../../addresses.js";
import { remove, saveAs } from "../../server/api.js";
import { concerns, usersChat } from "../../chats.js";
import { closingButton, confirm, openDialog } from "../../page/dialogs.js";
import { button, fill, h, iconButton, reporting } from "../../page/dom.js";
import { theChat, thePersona } from "../../kept/erasure.js";
import { personas } from "../../personas.js";
import { PACES, YES_OR_NO } from "../../words/settings.js";
import { listen, mayHaveMissed } from "../../server/stream.js";
import { explain } from "../../words/wording.js";
import { openImport } from "../chat/import.js";
import { Transcript } from "../chat/transcript.js";
import { turnsView } from "../chat/turns.js";
import { backLink, header, heading, tabs } from "../header.js";
import { memoryView } from "../memory/memory.js";
import { details, missing, tokensADay } from "./details.js";

const VIEWS = {
  messages: ["Messages", messagesView],
  memory: ["Memory", memoryView],
  turns: ["Turns", (chat, signal) => turnsView(chat, (event) => concerns(chat, event), signal)],
};

export function conversationPage(personaId, id, asked, signal) {
  const persona = personas.get(personaId);
  const view = Object.hasOwn(VIEWS, asked) ? asked : "messages";
  const isAbove = (address) =>
    address.personId || (address.personaId === personaId && address.view === "conversations");
  const back = lastVisited(isAbove) ?? linkTo(personaId, "conversations");
  const [title, subtitle, body] = [heading(id), h("p.muted.bar"), h(".view")];
  const top = [backLink(back, "Back"), h(".grow.titles", title, subtitle)];
  if (!persona || !isId(id)) {
    const why = persona ? "That is not an id." : "Its persona is gone, or hidden from this key.";
    return [header(top), missing("No such conversation", why)];
  }
  let lifetime = null;

  async function open() {
    lifetime?.abort();
    const own = (lifetime = new AbortController());
    const chat = await usersChat(persona, id).catch((error) => error);
    if (own.signal.aborted || signal.aborted) return;
    if (chat instanceof Error) {
      lifetime = null;
      const problem = missing("This conversation cannot be shown", explain(chat));
      return fill(body, problem).firstChild.append(button("Try again", open));
    }
    const { user_name: name, person_id: personId } = chat.settings;
    fill(title, h("bdi", name ?? id), " and ", h("bdi", chat.personaName));
    fill(
      subtitle,
      personId &&
        h("a.link.clipped", { href: linkToPerson(personId), title: "Their page" }, personId),
      h("span.clipped", personId ? `in ${id}` : name ? `${id}, no person` : "No person"),
    );
    fill(body, VIEWS[view][1](chat, own.signal));
  }

  listen((event) => {
    const isErased = event.type === "conversation.erased" && concerns({ persona, id }, event);
    if (isErased || (!lifetime && mayHaveMissed(event))) open();
  }, signal);
  signal.addEventListener("abort", () => lifetime?.abort());
  open();
  const more = async () => openDetails(await usersChat(persona, id), back);
  const linkOf = (name) => linkToConversation(personaId, id, name);
  const menu = iconButton("more", "Settings, export and erasure", more, ".quiet.more");
  return [header(top, menu, tabs(VIEWS, view, linkOf)), body];
}

function messagesView(chat, signal) {
  const whenEmpty = missing("No messages", "This conversation has not begun, or has been erased.");
  const { history, element } = new Transcript(chat, { whenEmpty });
  listen((event) => {
    if (mayHaveMissed(event)) history.reload().catch(console.debug);
    else if (concerns(chat, event)) history.hear(event);
  }, signal);
  reporting(() => history.reload())();
  const note = "You are only reading: nothing is marked as read. Click a reply for its trace.";
  return [element, h(".dock", h("p.muted.reading", note))];
}

function openDetails({ persona, id, path, personaName, settings }, back) {
  const shows = [theChat(persona.id, id), thePersona(persona.id)];
  const erase = () =>
    confirm(
      "Erase this conversation?",
      `The messages of ${id} go, with all that ${personaName} learned from them. This cannot be undone.`,
      "Erase",
      () => remove(path).then(() => location.replace(back)),
    );
  const inForce = details({
    Id: id,
    Person: settings.person_id,
    "User's name": settings.user_name,
    "Name for the persona": settings.persona_name,
    "Time zone": settings.timezone,
    Language: settings.language,
    Minor: YES_OR_NO[settings.minor],
    Budget: tokensADay(settings.budget),
    Pace: PACES[settings.pace] ?? "Custom",
    Model: settings.model,
    Instructions: settings.instructions,
  });
  const content = h(
    ".stack",
    inForce,
    h(
      ".row",
      closingButton("Import a chat", () => openImport(persona, id, settings.timezone)),
      closingButton("Export", () => saveAs(`${persona.id} ${id}.json`, `${path}/export`)),
      closingButton("Erase", erase, ".danger"),
    ),
  );
  openDialog("This conversation", content, { shows });
}
