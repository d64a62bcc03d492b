// What is deleted on the server also leaves this browser: its storage, and any open dialog.

import { CONVERSATION, all, chatPath, get, personaPath, roomPath } from "../server/api.js";
import { closeDialogsShowing } from "../page/dialogs.js";
import { dropFile } from "./files.js";
import { personas } from "../personas.js";
import { placeOfRoom } from "../rooms.js";
import { lastEventId } from "../server/stream.js";
import { now } from "../words/time.js";

const STORED = /^offhours\.(?:(?:draft|writer)\.(.+)|outbox\.)/;

export const REMOVES_FROM_A_ROOM = /^(message\.(deleted|edited)|room\.(erased|left|updated))$/;

// Names for a dialog's `shows`. A message, a fact or an event goes by its id.
export const thePersona = (id) => `persona ${id}`;
export const thePerson = (id) => `person ${id}`;
export const theChat = (id, conversation = CONVERSATION) => `chat ${id} ${conversation}`;
export const anyMessage = (id, conversation) => `messages ${id} ${conversation}`;
export const theRoom = (id) => `room ${id}`;
export const anythingSaidIn = (roomId) => `said in ${roomId}`;

export const storageChanges = new EventTarget();
export const storageChanged = () => storageChanges.dispatchEvent(new Event("change"));
addEventListener("storage", storageChanged);

// Kept with a draft or an unsent message, to tell later whether it was written before an erasure.
export function origin({ id, room_id }) {
  const where = room_id ? { room_id } : { persona_id: id };
  return { page: location.pathname, ...where, written_at: now(), after: lastEventId() };
}

export function noteErasure(event) {
  if (event.room_id) return noteErasureInRoom(event);
  const { type, persona_id: id, conversation_id: conversation, data } = event;
  if (type === "persona.deleted") closeDialogsShowing([thePersona(id), theChat(id)]);
  if (type === "conversation.erased") closeDialogsShowing([theChat(id, conversation)]);
  if (/^message\.(deleted|edited)$/.test(type))
    closeDialogsShowing([data.id, anyMessage(id, conversation)]);
  if (type === "persona.deleted" || (type === "conversation.erased" && data.id === CONVERSATION))
    dropErased().catch(console.debug);
}

function noteErasureInRoom({ type, room_id: id, data }) {
  if (!REMOVES_FROM_A_ROOM.test(type)) return;
  closeDialogsShowing([anythingSaidIn(id), type === "room.erased" ? theRoom(id) : data.id]);
  if (type.startsWith("room.") && stored().some((one) => one.room_id === id))
    dropErased().catch(console.debug);
}

// It asks the server, since the console may have been closed at the time.
export async function dropErased() {
  for (const [space, entries] of Map.groupBy(stored(), (one) => one.space)) {
    const [{ persona_id: id, room_id: roomId }] = entries;
    const persona = [...personas.values()].find((one) => one.space_name === space);
    if (roomId) await dropErasedInRoom(roomId, space, entries);
    else if (!persona) {
      if (await isDeleted(id, space)) dropStored(space);
    } else if (persona.status === "ready") {
      const log = await all(`${chatPath(persona.id)}/events`, { types: "conversation.erased" });
      const isBefore = (entry, erasure) =>
        entry.after < erasure.id && new Date(entry.written_at) <= new Date(erasure.at);
      dropStored(space, (entry) => log.some((erasure) => isBefore(entry, erasure)));
      for (const entry of stored().filter((one) => one.space === space))
        if (await hasOutlivedItsChat(persona, entry))
          dropStored(space, (one) => one.key === entry.key && one.after === entry.after);
    }
  }
}

// What was written as someone who is no longer in the room goes too: sending it would bring them back.
async function dropErasedInRoom(id, space, entries) {
  const room = await get(roomPath(id)).catch((error) => error);
  if (room instanceof Error) return room.code === "room_not_found" && dropStored(space);
  if (placeOfRoom(room).space_name !== space) return dropStored(space);
  const gone = new Set(entries.map((entry) => entry.person_id).filter(Boolean));
  for (const member of await all(`${roomPath(id)}/members`)) gone.delete(member.person_id);
  dropStored(space, (entry) => gone.has(entry.person_id));
}

// The log forgets an erasure in time. The sign of one is then that the chat has no older message.
async function hasOutlivedItsChat({ id }, { after, written_at: writtenAt }) {
  const page = await get(`${chatPath(id)}/events`, { after, limit: 1 }).catch((error) => error);
  if (page.code !== "cursor_expired") return false;
  const { met_at: metAt } = await get(`${chatPath(id)}/relationship`);
  return !metAt || new Date(metAt) > new Date(writtenAt);
}

export function dropStored(space, isErased = () => true) {
  for (const entry of stored().filter((one) => one.space === space && isErased(one))) {
    localStorage.removeItem(entry.key);
    entry.files?.forEach(dropFile);
  }
  storageChanged();
}

// A persona that is missing from the list may only be hidden from this key.
async function isDeleted(id, space) {
  if (!id) return true;
  const found = await get(personaPath(id)).catch((error) => error);
  return found instanceof Error ? found.code === "persona_not_found" : found.space_name !== space;
}

// Another console on this host shares the storage, and has its own server to ask.
function stored() {
  return Object.entries(localStorage)
    .filter(([key]) => STORED.test(key))
    .map(([key, text]) => ({ key, ...JSON.parse(text) }))
    .map((entry) => ({ ...entry, space: entry.space_name ?? entry.key.match(STORED)[1] }))
    .filter(({ page }) => (page ?? location.pathname) === location.pathname);
}
