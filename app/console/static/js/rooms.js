// The list of rooms, kept current for every view.

import { changed } from "./personas.js";
import { all } from "./server/api.js";

export const rooms = new Map();

let eventsHeard = 0;

// A list that was on its way when an event came may be older than that event.
export async function loadRooms() {
  const [before, found] = [eventsHeard, await all("v1/rooms")];
  if (eventsHeard !== before) return loadRooms();
  rooms.clear();
  for (const room of found) rooms.set(room.id, room);
}

export function keepRoom({ id, title, persona_ids, created_at }) {
  rooms.set(id, { id, title, persona_ids, created_at });
  changed();
}

export function forgetRoom(id) {
  rooms.delete(id);
  changed();
}

export function noteRoomEvent({ type, data }) {
  if (type === "room.updated") keepRoom(data);
  else if (type === "room.erased") forgetRoom(data.id);
  else return;
  eventsHeard++;
}

// What the browser keeps is filed under a `space_name`, as it is for a persona. A room that is made
// again with the same id has another.
export function placeOfRoom({ id, created_at: createdAt }) {
  return { room_id: id, space_name: `room ${id} ${new Date(createdAt).getTime()}` };
}
