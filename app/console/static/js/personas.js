// The personas and their presence, kept current for every view.

import { all, chatPath, get, personaPath } from "./api.js";
import { describePresence } from "./presence.js";

export const personas = new Map();
export const presence = new Map();
export const changes = new EventTarget();

const changed = () => changes.dispatchEvent(new Event("change"));

export const linkTo = (id, view = "chat") => `#/${encodeURIComponent(id)}/${view}`;

export async function loadPersonas() {
  const [found, snapshots] = await Promise.all([all("v1/personas"), all("v1/availability")]);
  personas.clear();
  for (const persona of found) personas.set(persona.id, persona);
  for (const snapshot of snapshots) presence.set(snapshot.persona_id, snapshot);
  changed();
}

// The chat's own view, which includes a goodbye that was said only here.
export async function loadChat(id) {
  const conversation = await get(chatPath(id));
  presence.set(id, conversation.availability);
  changed();
  return conversation;
}

export async function loadPersona(id) {
  keep(await get(personaPath(id)));
}

export function keep(persona) {
  personas.set(persona.id, persona);
  changed();
}

export function forget(id) {
  personas.delete(id);
  changed();
}

export function noteEvent({ type, persona_id: id, conversation_id: conversation, data }) {
  if (/^(persona|image)\./.test(type)) keep(data);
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
  return presence.has(persona.id) ? describePresence(presence.get(persona.id)) : "online";
}
