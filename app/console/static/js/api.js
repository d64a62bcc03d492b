// The public API. Paths are relative, so the console also works behind a proxy's prefix.

import { authorization, currentKey, unlock } from "./key.js";

export const CONVERSATION = "console";

export const personaPath = (id) => `v1/personas/${encodeURIComponent(id)}`;
export const chatPath = (id) => `${personaPath(id)}/conversations/${CONVERSATION}`;

// An error with no `status` means that no answer came, and the request may have been carried out.
export async function send(method, path, options = {}) {
  const { body, query = {}, signal } = options;
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values ?? []].flat().map((value) => [name, value]),
  );
  const isJson = body !== undefined && !(body instanceof Blob);
  const key = currentKey();
  const response = await fetch(`${path}?${new URLSearchParams(pairs)}`, {
    method,
    signal,
    body: isJson ? JSON.stringify(body) : body,
    headers: { ...(isJson && { "Content-Type": "application/json" }), ...authorization(key) },
  }).catch(unreachable);
  if (response.status === 401) {
    if (key === currentKey()) await unlock();
    return send(method, path, options);
  }
  if (!response.ok) {
    const { error } = await response.json().catch(() => ({}));
    const failure = new Error(error?.message ?? "The server cannot be reached.");
    throw Object.assign(failure, { ...error, status: response.status });
  }
  return response;
}

function unreachable() {
  throw new Error("The server cannot be reached.");
}

export async function call(method, path, options) {
  const response = await send(method, path, options);
  return response.status === 204 ? null : response.json().catch(unreachable);
}

export const get = (path, query) => call("GET", path, { query });
export const post = (path, body, query) => call("POST", path, { body, query });
export const put = (path, body) => call("PUT", path, { body });
export const patch = (path, body) => call("PATCH", path, { body });
export const remove = (path, query) => call("DELETE", path, { query });

export async function all(path, query = {}) {
  const page = await get(path, { limit: 500, ...query });
  return page.next_cursor
    ? [...page.items, ...(await all(path, { ...query, cursor: page.next_cursor }))]
    : page.items;
}
