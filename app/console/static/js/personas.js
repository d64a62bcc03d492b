// The personas and their presence, kept current for every view.

import { CONVERSATION, all, chatPath, get } from "./server/api.js";
import { describePresence } from "./words/presence.js";

export const personas = new Map();
export const presence = new Map();
export const chats = new Map();
export const unread = new Map();
export const changes = new EventTarget();

const latestLoads = new Map();
export const changed = () => changes.dispatchEvent(new Event("change"));

export async function loadPersonas() {
  const [found, snapshots] = await Promise.all([all("v1/personas"), all("v1/availability")]);
  personas.clear();
  for (const persona of found) personas.set(persona.id, persona);
  for (const snapshot of snapshots) presence.set(snapshot.persona_id, snapshot);
  changed();
}

export async function loadUnread() {
  for (const { id, status } of [...personas.values()])
    if (status === "ready") await loadChat(id).catch(console.debug);
}

// The chat's own view, which includes a goodbye that was said only here.
export async function loadChat(id) {
  const loading = get(chatPath(id));
  latestLoads.set(id, loading);
  const conversation = await loading;
  if (latestLoads.get(id) !== loading) return conversation;
  const seen = () => JSON.stringify([presence.get(id), unread.get(id), chats.get(id)]);
  const before = seen();
  presence.set(id, conversation.availability);
  unread.set(id, conversation.unread);
  chats.set(id, conversation);
  if (seen() !== before) changed();
  return conversation;
}

export function keep(persona) {
  personas.set(persona.id, persona);
  changed();
}

export function forget(id) {
  personas.delete(id);
  unread.delete(id);
  chats.delete(id);
  changed();
}

export function noteEvent({ type, persona_id: id, conversation_id: conversation, room_id, data }) {
  if (room_id) return;
  if (type === "persona.deleted") forget(id);
  else if (/^(persona|image)\./.test(type)) keep(data);
  const mayCount = /^(message\.(sent|deleted)|conversation\.)/.test(type);
  if (mayCount && conversation === CONVERSATION) loadChat(id).catch(console.debug);
  if (type === "availability.changed" && !conversation) {
    presence.set(id, data);
    changed();
  }
}

export function modeOf(persona) {
  return persona.status === "ready" ? (presence.get(persona.id)?.current.mode ?? "online") : null;
}

export function statusOf(persona) {
  if (persona.status !== "ready")
    return persona.status === "failed" ? "could not be created" : "being created…";
  return presence.has(persona.id)
    ? describePresence(presence.get(persona.id), persona.timezone)
    : "online";
}
