// Messages on their way. Each is written down before it is sent, under the `external_id` that
// makes sending it again harmless, so no reload or cut connection loses or doubles one.
// Its `destination` is a persona, or a room's `placeOfRoom`.

import { call, chatPath, roomPath } from "../server/api.js";
import { origin, storageChanged } from "./erasure.js";
import { dropFile, newId, readFile } from "./files.js";
import { personas } from "../personas.js";
import { placeOfRoom, rooms } from "../rooms.js";
import { USERS_ZONE } from "../words/time.js";
import { explain } from "../words/wording.js";

const PREFIX = "offhours.outbox.";
const RETRY_MS = 2000;
const STALLED_MS = { message: 12_000, file: 120_000 };
const NOWHERE_TO_GO = [
  "message_deleted",
  "persona_not_found",
  "room_not_found",
  "person_being_erased",
];
const sending = new Set();

export const deliveries = new EventTarget();

export function pendingFor({ space_name }) {
  return Object.keys(localStorage)
    .filter((key) => key.startsWith(PREFIX))
    .map((key) => JSON.parse(localStorage.getItem(key)))
    .filter((entry) => entry?.space_name === space_name)
    .sort((one, other) => one.place - other.place);
}

export function enqueue(destination, message) {
  const place = Math.max(0, ...pendingFor(destination).map((entry) => entry.place)) + 1;
  const { space_name } = destination;
  store({ ...message, external_id: newId(), space_name, place, ...origin(destination) });
  flush(destination);
}

export function withdraw({ external_id, files }, { keepFiles = false } = {}) {
  localStorage.removeItem(PREFIX + external_id);
  if (!keepFiles) files.forEach(dropFile);
  storageChanged();
}

export const flushAll = () =>
  [...personas.values(), ...[...rooms.values()].map(placeOfRoom)].forEach(flush);

// One at a time, so that they arrive in the order that they were written.
async function flush(destination) {
  const { id, room_id: roomId, space_name: space } = destination;
  if (sending.has(space)) return;
  sending.add(space);
  for (let entry; (entry = pendingFor(destination).find((one) => !one.refusal));) {
    try {
      const { message } = await deliver(roomId ? roomPath(roomId) : chatPath(id), entry);
      deliveries.dispatchEvent(new CustomEvent("sent", { detail: { space, message } }));
      withdraw(entry);
    } catch (error) {
      await recover(entry, error);
    }
  }
  sending.delete(space);
}

async function deliver(path, { external_id, text, files, reply_to, room_id, person_id, mentions }) {
  const within = (ms, method, suffix, body) =>
    call(method, path + suffix, { body, signal: AbortSignal.timeout(ms) });
  const attachments = [];
  for (const file of files) {
    const content = (await readFile(file)) ?? new Blob();
    const { id, kind } = await within(STALLED_MS.file, "POST", "/attachments", content);
    attachments.push({ id, kind });
  }
  // The user may have travelled, or erased the chat and its settings, since the last message.
  if (!room_id)
    await within(STALLED_MS.message, "PUT", "", { timezone: USERS_ZONE }).catch((error) => {
      if (error.status !== 422) throw error;
    });
  const body = { external_id, text, attachments, reply_to, person_id, mentions };
  return within(STALLED_MS.message, "POST", "/messages", body);
}

async function recover(entry, error) {
  if (localStorage.getItem(PREFIX + entry.external_id) === null) return;
  if (NOWHERE_TO_GO.includes(error.code)) return withdraw(entry);
  if (error.code === "message_not_found") return store({ ...entry, reply_to: null });
  const isRefused = error.status < 500 && ![408, 429].includes(error.status);
  if (isRefused) return store({ ...entry, refusal: explain(error) });
  store({ ...entry, isDelayed: true, notices: error.details?.notices });
  await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
}

function store(entry) {
  localStorage.setItem(PREFIX + entry.external_id, JSON.stringify(entry));
  storageChanged();
}
