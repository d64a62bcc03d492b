// Messages on their way. Each is written down before it is sent, under the `external_id` that
// makes sending it again harmless, so no reload or cut connection loses or doubles one.

import { call, chatPath } from "../server/api.js";
import { origin, storageChanged } from "./erasure.js";
import { dropFile, newId, readFile } from "./files.js";
import { personas } from "../personas.js";
import { USERS_ZONE } from "../words/time.js";
import { explain } from "../words/wording.js";

const PREFIX = "offhours.outbox.";
const RETRY_MS = 2000;
const STALLED_MS = { message: 12_000, file: 120_000 };
const sending = new Set();

export const deliveries = new EventTarget();

export function pendingFor({ space_name }) {
  return Object.keys(localStorage)
    .filter((key) => key.startsWith(PREFIX))
    .map((key) => JSON.parse(localStorage.getItem(key)))
    .filter((entry) => entry?.space_name === space_name)
    .sort((one, other) => one.place - other.place);
}

export function enqueue(persona, { text, files, reply_to }) {
  const place = Math.max(0, ...pendingFor(persona).map((entry) => entry.place)) + 1;
  const { space_name } = persona;
  store({ external_id: newId(), space_name, place, text, files, reply_to, ...origin(persona) });
  flush(persona);
}

export function withdraw({ external_id, files }, { keepFiles = false } = {}) {
  localStorage.removeItem(PREFIX + external_id);
  if (!keepFiles) files.forEach(dropFile);
  storageChanged();
}

export const flushAll = () => personas.forEach(flush);

// One at a time, so that they arrive in the order that they were written.
async function flush(persona) {
  if (sending.has(persona.space_name)) return;
  sending.add(persona.space_name);
  for (let entry; (entry = pendingFor(persona).find((one) => !one.refusal));) {
    try {
      const { message } = await deliver(chatPath(persona.id), entry);
      deliveries.dispatchEvent(new CustomEvent("sent", { detail: { persona, message } }));
      withdraw(entry);
    } catch (error) {
      await recover(entry, error);
    }
  }
  sending.delete(persona.space_name);
}

async function deliver(path, { external_id, text, files, reply_to }) {
  const within = (ms, method, suffix, body) =>
    call(method, path + suffix, { body, signal: AbortSignal.timeout(ms) });
  const attachments = [];
  for (const file of files) {
    const content = (await readFile(file)) ?? new Blob();
    const { id, kind } = await within(STALLED_MS.file, "POST", "/attachments", content);
    attachments.push({ id, kind });
  }
  // The user may have travelled, or erased the chat and its settings, since the last message.
  await within(STALLED_MS.message, "PUT", "", { timezone: USERS_ZONE }).catch((error) => {
    if (error.status !== 422) throw error;
  });
  const body = { external_id, text, attachments, reply_to };
  return within(STALLED_MS.message, "POST", "/messages", body);
}

async function recover(entry, error) {
  if (localStorage.getItem(PREFIX + entry.external_id) === null) return;
  if (["message_deleted", "persona_not_found"].includes(error.code)) return withdraw(entry);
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
