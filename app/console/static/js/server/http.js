// One request to the server. Whatever goes wrong becomes an error whose message a person can read.

// An error with no `status` means that no answer came, and the request may have been carried out.
export async function request(method, path, { body, query = {}, signal, key }) {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values ?? []].flat().map((value) => [name, value]),
  );
  const isJson = body !== undefined && !(body instanceof Blob);
  const response = await fetch(`${path}?${new URLSearchParams(pairs)}`, {
    method,
    signal,
    body: isJson ? JSON.stringify(body) : body,
    headers: {
      ...(isJson && { "Content-Type": "application/json" }),
      ...(key && { Authorization: `Bearer ${key}` }),
    },
  }).catch(unreachable);
  if (response.ok) return response;
  const { error } = (await response.json().catch(() => null)) ?? {};
  // A proxy answers in a shape of its own.
  const fromProxy = response.status === 413 ? "That file is too large." : UNREACHABLE;
  const { code, message = fromProxy, details } = error?.code ? error : {};
  throw Object.assign(new Error(message), { code, details, status: response.status });
}

const UNREACHABLE = "The server cannot be reached.";

export function unreachable() {
  throw new Error(UNREACHABLE);
}
