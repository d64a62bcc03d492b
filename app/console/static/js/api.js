// The public API. Paths are relative, so the console also works behind a proxy's prefix.

import { field, openForm } from "./dialogs.js";
import { h } from "./dom.js";

export const CONVERSATION = "console";

const KEY = "offhours.key";
let askingForKey = null;

export const personaPath = (id) => `v1/personas/${encodeURIComponent(id)}`;
export const chatPath = (id) => `${personaPath(id)}/conversations/${CONVERSATION}`;

export async function send(method, path, { body, query = {}, headers = {} } = {}) {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values ?? []].flat().map((value) => [name, value]),
  );
  const isJson = body !== undefined && !(body instanceof Blob);
  const key = sessionStorage.getItem(KEY);
  const response = await fetch(`${path}?${new URLSearchParams(pairs)}`, {
    method,
    body: isJson ? JSON.stringify(body) : body,
    headers: {
      ...headers,
      ...(isJson && { "Content-Type": "application/json" }),
      ...authorization(key),
    },
  }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.status === 401) {
    if (key === sessionStorage.getItem(KEY)) await (askingForKey ??= askForKey());
    return send(method, path, { body, query, headers });
  }
  if (!response.ok) {
    const { error } = await response.json().catch(() => ({}));
    throw Object.assign(new Error(error?.message ?? `The server answered ${response.status}.`), {
      code: error?.code,
    });
  }
  return response;
}

async function call(method, path, options) {
  const response = await send(method, path, options);
  return response.status === 204 ? null : response.json();
}

export const get = (path, query) => call("GET", path, { query });
export const post = (path, body, query) => call("POST", path, { body, query });
export const put = (path, body) => call("PUT", path, { body });
export const remove = (path, query) => call("DELETE", path, { query });

export async function all(path, query = {}) {
  const page = await get(path, { limit: 500, ...query });
  return page.next_cursor
    ? [...page.items, ...(await all(path, { ...query, cursor: page.next_cursor }))]
    : page.items;
}

function authorization(key) {
  return key ? { Authorization: `Bearer ${key}` } : {};
}

async function askForKey() {
  await openForm({
    title: "This server needs a key",
    verb: "Unlock",
    fields: [
      field(
        "API key",
        h("input", { name: "key", type: "password", required: true, pattern: "[ -~]+" }),
      ),
      h("p.muted", {}, "One of the server's OFFHOURS_API_KEYS. It is kept until this tab closes."),
    ],
    async submit({ key }) {
      const response = await fetch("v1/personas?limit=1", { headers: authorization(key.trim()) });
      if (!response.ok) throw new Error("The server does not accept that key.");
      sessionStorage.setItem(KEY, key.trim());
    },
  });
  askingForKey = null;
}
