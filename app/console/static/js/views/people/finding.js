// Where a user is looked for: among all people, or among one persona's conversations.

import { linkToConversation, linkToPerson } from "../../addresses.js";
import { personaPath } from "../../server/api.js";
import { avatar, h } from "../../page/dom.js";
import { dayOrClock } from "../../words/time.js";
import { header, heading, toPersonas } from "../header.js";
import { entry, searchedList } from "./list.js";

export const userAvatar = (id, name) => avatar({ id, display_name: name ?? id });

export function peoplePage(signal) {
  const options = {
    path: "v1/people",
    label: "Search people",
    placeholder: "Search by name or id",
    nothing:
      "There are no people yet. A conversation with no person_id is under its persona's Users.",
    row: personRow,
  };
  return [header(toPersonas(), heading("People")), searchedList(options, signal)];
}

export function conversationsView(persona, signal) {
  const options = {
    path: `${personaPath(persona.id)}/conversations`,
    query: { order: "recent" },
    label: "Search conversations",
    placeholder: "Search by name or id",
    nothing: `Nobody has talked to ${persona.display_name} yet.`,
    row(one) {
      const { id, person_id: personId, user_name: name } = one;
      const notes = [name && id, personId ? `person ${personId}` : "no person"];
      return conversationRow(one, userAvatar(personId ?? id, name), name ?? id, notes);
    },
    isOutdatedBy: ({ type, persona_id, data }, items) =>
      type === "conversation.erased" &&
      persona_id === persona.id &&
      items.some(({ id }) => id === data.id),
  };
  return searchedList(options, signal);
}

function personRow({ id, name, minor, is_being_erased: isBeingErased }) {
  const remark = isBeingErased ? "Being erased" : minor && "Minor";
  const content = entry(userAvatar(id, name), name ?? id, [name && id], remark);
  return h("a.card.bar", { href: linkToPerson(id) }, content);
}

export function conversationRow(conversation, picture, title, notes) {
  const { id, persona_id, created_at, last_user_at, last_persona_at } = conversation;
  const last = Math.max(...[created_at, last_user_at, last_persona_at].map((at) => new Date(at)));
  const content = entry(picture, title, notes, dayOrClock(last));
  return h("a.card.bar", { href: linkToConversation(persona_id, id) }, content);
}
