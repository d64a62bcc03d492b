// The conversation that a view shows: the console's own, or a user's, which it only reads.

import { CONVERSATION, all, chatPath, get, personPath } from "./server/api.js";
import { changes, chats, loadChat, presence } from "./personas.js";

export function ownChat(persona) {
  return {
    persona,
    id: CONVERSATION,
    path: chatPath(persona.id),
    isOwn: true,
    personaName: persona.display_name,
    userName: "You",
    knownIn: [CONVERSATION],
    roomIds: [],
  };
}

// A persona's part in a chat, which is what the typing dots and the banners show. A room has one
// for each of its personas.
export function ownSeat(persona) {
  const path = `${chatPath(persona.id)}/turns`;
  return {
    persona,
    path,
    changes,
    availability: () => presence.get(persona.id),
    activeTurn: () => chats.get(persona.id)?.active_turn,
    refresh: () => loadChat(persona.id),
    // A reminder is made long before it is sent, so it need not be among the newest turns.
    async turns() {
      const queries = [{ limit: 10 }, { limit: 100, kind: "follow_up" }];
      const pages = await Promise.all(queries.map((query) => get(path, query)));
      return pages.flatMap((page) => page.items);
    },
  };
}

// `knownIn` adds the same person's other conversations, since prompts and memories draw on those.
// So they do on the rooms that the two share.
export async function usersChat(persona, id) {
  const path = chatPath(persona.id, id);
  const { settings } = await get(path);
  const { person_id } = settings;
  const [theirs, shared] = await Promise.all([
    person_id ? all(`${personPath(person_id)}/conversations`) : [],
    person_id ? all("v1/rooms", { person_id, persona_id: persona.id }) : [],
  ]);
  return {
    persona,
    id,
    path,
    isOwn: false,
    personaName: settings.persona_name ?? persona.display_name,
    userName: settings.user_name ?? "The user",
    knownIn: [id, ...theirs.filter((one) => one.persona_id === persona.id).map((one) => one.id)],
    roomIds: shared.map((room) => room.id),
    settings,
  };
}

// An event of no conversation and no room is the persona's own, and concerns them all.
export function concerns({ persona, id }, event, ids = [id]) {
  return (
    !event.room_id && event.persona_id === persona.id && ids.includes(event.conversation_id ?? id)
  );
}
