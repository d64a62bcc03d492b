/** The one way to the server. */

import createClient, { type Client } from "openapi-fetch";
import { failureOf, OffhoursError, UnreachableError } from "./errors.js";
import type { paths } from "./schema.js";

/** A key or a token, or a function that gets one. That is called again when the token is refused. */
export type Credential = string | (() => string | Promise<string>);

export interface ClientOptions {
  url?: string;
  key?: Credential;
  fetch?: (request: Request) => Promise<Response>;
}

const RETRY_MILLISECONDS = [250, 1000, 3000];

export class Transport {
  readonly url: string;
  /** Every route, typed. A refusal is thrown. */
  readonly api: Client<paths>;
  /** For a request that does no harm when it is sent twice. */
  readonly repeatable = { fetch: (request: Request) => this.send(request, true) };
  private token?: Promise<string>;

  constructor(private readonly options: ClientOptions) {
    this.url = (options.url ?? "http://127.0.0.1:8080").replace(/\/+$/, "");
    if (!/^https?:\/\/[^/]/.test(this.url)) {
      throw new OffhoursError(`"${this.url}" is not an http:// or https:// URL.`);
    }
    this.api = createClient<paths>({ baseUrl: this.url, fetch: (request) => this.send(request) });
  }

  /** Options that send a file of any size, which is read as it goes. */
  streaming(file: Blob | Uint8Array<ArrayBuffer>) {
    // A request that is cloned, or that may be redirected, keeps a copy of its body in memory.
    const copyOf = ({ url, method, headers, signal }: Request) =>
      new Request(url, { method, headers, signal, body: file, redirect: "error", window: null });
    return {
      ...asFile(new Uint8Array()),
      fetch: (request: Request) => this.sendOnce(request, copyOf),
    };
  }

  async send(request: Request, isRepeatable = /GET|PUT/.test(request.method)): Promise<Response> {
    for (const milliseconds of isRepeatable ? RETRY_MILLISECONDS : []) {
      try {
        return await this.sendOnce(request);
      } catch (error) {
        if (!(error instanceof UnreachableError)) throw error;
        await pause(milliseconds, request.signal);
      }
    }
    return this.sendOnce(request);
  }

  private async sendOnce(request: Request, copyOf = cloneOf): Promise<Response> {
    const token = this.credential();
    let response = await this.fetchWith(await token, copyOf(request));
    if (response.status === 401 && typeof this.options.key === "function") {
      // Of several requests that are refused together, only the first asks for a new token.
      if (this.token === token) this.token = undefined;
      await response.text();
      response = await this.fetchWith(await this.credential(), copyOf(request));
    }
    if (!response.ok) throw await failureOf(response);
    return response;
  }

  private credential(): Promise<string> {
    const { key = "" } = this.options;
    if (typeof key === "string") return Promise.resolve(key);
    return (this.token ??= (async () => key())().catch((cause: unknown) => {
      this.token = undefined;
      throw new UnreachableError(`Could not get a token (${String(cause)}).`, { cause });
    }));
  }

  private async fetchWith(token: string, request: Request): Promise<Response> {
    if (token) request.headers.set("Authorization", `Bearer ${token}`);
    const { fetch: send = fetch } = this.options;
    try {
      return await send(request);
    } catch (cause) {
      if (request.signal.aborted) throw cause;
      throw new UnreachableError(`Offhours does not answer at ${this.url}.`, { cause });
    }
  }
}

function cloneOf(request: Request): Request {
  // The signal is given again, because Node holds that of a clone only weakly.
  return new Request(request.clone(), { signal: request.signal });
}

/** The body of an answer. The transport has already thrown for any refusal. */
export async function dataOf<Data>(answer: Promise<{ data?: Data }>): Promise<Data> {
  return (await answer).data as Data;
}

/** Every item of a list, fetching its pages as they are needed. */
export async function* each<Item>(
  fetchPage: (
    cursor?: string,
  ) => Promise<{ data?: { items: Item[]; next_cursor?: string | null } }>,
): AsyncGenerator<Item> {
  let cursor: string | undefined;
  do {
    const page = await dataOf(fetchPage(cursor));
    yield* page.items;
    cursor = page.next_cursor ?? undefined;
  } while (cursor);
}

/** These would name another route: erasing the conversation ".." would erase its persona. */
export function checkId(id: string): string {
  if (!id || /^\.\.?$|\//.test(id)) throw new OffhoursError(`"${id}" cannot be an id.`);
  return id;
}

/** React Native, and pages that are not on HTTPS, have no `crypto.randomUUID`. */
export function uniqueId(): string {
  return [Date.now(), Math.random(), Math.random()].map((part) => part.toString(36)).join("");
}

/** It ends early, and quietly, when the signal is aborted. */
export function pause(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, signal?.aborted ? 0 : milliseconds);
    signal?.addEventListener("abort", end);
  });
}

/** Options that make openapi-fetch send a file as it is. */
export function asFile(file: Blob | Uint8Array<ArrayBuffer>) {
  const headers = { "Content-Type": "application/octet-stream" };
  return { body: "", bodySerializer: () => file, headers };
}
