// The conversation that a view shows: the console's own, or a user's, which it only reads.

import { CONVERSATION, all, chatPath, get, personPath } from "./server/api.js";

export function ownChat(persona) {
  return {
    persona,
    id: CONVERSATION,
    path: chatPath(persona.id),
    isOwn: true,
    personaName: persona.display_name,
    userName: "You",
    knownIn: [CONVERSATION],
  };
}

// `knownIn` adds the same person's other conversations, since prompts and memories draw on those.
export async function usersChat(persona, id) {
  const path = chatPath(persona.id, id);
  const { settings } = await get(path);
  const theirs = settings.person_id
    ? await all(`${personPath(settings.person_id)}/conversations`)
    : [];
  return {
    persona,
    id,
    path,
    isOwn: false,
    personaName: settings.persona_name ?? persona.display_name,
    userName: settings.user_name ?? "The user",
    knownIn: [id, ...theirs.filter((one) => one.persona_id === persona.id).map((one) => one.id)],
    settings,
  };
}

// An event of no conversation is the persona's own, and concerns them all.
export function concerns({ persona, id }, event, ids = [id]) {
  return event.persona_id === persona.id && ids.includes(event.conversation_id ?? id);
}
