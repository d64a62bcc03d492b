// The public API. Paths are relative, so the console also works behind a proxy's prefix.

import { request, unreachable } from "./http.js";
import { currentKey, unlock } from "./key.js";

export const CONVERSATION = "console";

export const personaPath = (id) => `v1/personas/${encodeURIComponent(id)}`;
export const personPath = (id) => `v1/people/${encodeURIComponent(id)}`;
export const roomPath = (id) => `v1/rooms/${encodeURIComponent(id)}`;
export const chatPath = (id, conversation = CONVERSATION) =>
  `${personaPath(id)}/conversations/${encodeURIComponent(conversation)}`;

export async function send(method, path, options = {}) {
  const key = currentKey();
  try {
    return await request(method, path, { ...options, key });
  } catch (error) {
    if (error.status !== 401) throw error;
    if (key === currentKey()) await unlock();
    return send(method, path, options);
  }
}

export async function download(path, query) {
  return (await send("GET", path, { query })).blob().catch(unreachable);
}

export async function saveAs(name, path, query) {
  const href = URL.createObjectURL(await download(path, query));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export async function call(method, path, options) {
  const response = await send(method, path, options);
  return response.status === 204 ? null : response.json().catch(unreachable);
}

export const get = (path, query) => call("GET", path, { query });
export const post = (path, body, query) => call("POST", path, { body, query });
export const put = (path, body) => call("PUT", path, { body });
export const patch = (path, body) => call("PATCH", path, { body });

export async function remove(path, query) {
  await send("DELETE", path, { query });
}

export async function all(path, query = {}) {
  const page = await get(path, { limit: 500, ...query });
  return page.next_cursor
    ? [...page.items, ...(await all(path, { ...query, cursor: page.next_cursor }))]
    : page.items;
}
