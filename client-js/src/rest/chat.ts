/** What a conversation and a room have in common. */

import { follow, type FollowOptions } from "./stream.js";
import { asFile, checkId, dataOf, each, type Transport, uniqueId } from "./transport.js";
import type { Schemas, Waiting } from "./types.js";

export const C = "/v1/personas/{persona_id}/conversations/{conversation_id}";
export const R = "/v1/rooms/{room_id}";

export type File = Blob | Uint8Array<ArrayBuffer>;
/** `files` are photos or recordings, which are uploaded first. */
export type Sending<Message> = Waiting & Partial<Message> & { files?: File[] };

export type ConversationPath = { persona_id: string; conversation_id: string };
export type RoomPath = { room_id: string };
type Shapes = Record<"message" | "page" | "turn" | "turnResult" | "export", unknown>;

/** Each request is checked against both kinds of route, and `Own` says which answer comes. */
export abstract class ChatClient<Path extends ConversationPath | RoomPath, Own extends Shapes> {
  protected abstract readonly route: typeof C | typeof R;

  constructor(
    protected readonly transport: Transport,
    protected readonly path: Path,
  ) {}

  protected get api() {
    return this.transport.api;
  }

  // The compiler cannot tell that the route and its ids are of the same kind.
  private get at() {
    return this.path as ConversationPath & RoomPath;
  }

  upload(file: File) {
    const options = { params: { path: this.at }, ...asFile(file), ...this.transport.repeatable };
    return dataOf(this.api.POST(`${this.route}/attachments`, options));
  }

  download(attachmentId: string) {
    const params = { path: { ...this.at, attachment_id: checkId(attachmentId) } };
    const route = `${this.route}/attachments/{attachment_id}` as const;
    return dataOf(this.api.GET(route, { params, parseAs: "blob" }));
  }

  message(id: string): Promise<Own["message"]> {
    return dataOf(this.api.GET(`${this.route}/messages/{message_id}`, this.about(id)));
  }

  edit(id: string, text: string): Promise<Own["message"]> {
    const options = { ...this.about(id), body: { text }, ...this.transport.repeatable };
    return dataOf(this.api.PATCH(`${this.route}/messages/{message_id}`, options));
  }

  async delete(id: string) {
    await this.api.DELETE(`${this.route}/messages/{message_id}`, this.about(id));
  }

  messages(order: "asc" | "desc" = "asc"): AsyncGenerator<Own["message"]> {
    return each<unknown>((cursor) => this.page({ order, cursor }));
  }

  /** The newest messages first, and the event id to follow on from. */
  latest(limit = 50): Promise<Own["page"]> {
    return dataOf(this.page({ order: "desc", limit }));
  }

  /** From now, or from after an event's id. It reconnects and resumes by itself. */
  events(options: FollowOptions = {}) {
    const ids: Record<string, string> = this.at;
    const path = this.route.replace(/{(\w+)}/g, (_, name: string) =>
      encodeURIComponent(ids[name]!),
    );
    return follow(this.transport, path, options);
  }

  /** Replace the latest reply. */
  regenerate(
    turnId: string,
    { wait, ...body }: Waiting & Schemas["Regeneration"] = {},
  ): Promise<Own["turnResult"]> {
    const params = { path: { ...this.at, turn_id: checkId(turnId) }, query: { wait } };
    const options = { params, body, ...this.transport.repeatable };
    return dataOf(this.api.POST(`${this.route}/turns/{turn_id}/regenerate`, options));
  }

  trace(turnId: string) {
    const path = { ...this.at, turn_id: checkId(turnId) };
    return dataOf(this.api.GET(`${this.route}/turns/{turn_id}`, { params: { path } }));
  }

  cancel(turnId: string): Promise<Own["turn"]> {
    const path = { ...this.at, turn_id: checkId(turnId) };
    return dataOf(this.api.DELETE(`${this.route}/turns/{turn_id}`, { params: { path } }));
  }

  export(): Promise<Own["export"]> {
    return dataOf(this.api.GET(`${this.route}/export`, { params: { path: this.at } }));
  }

  async erase() {
    await this.api.DELETE(this.route, { params: { path: this.at }, ...this.transport.repeatable });
  }

  /** Every message gets an `external_id`, so that a lost answer can be asked for again. */
  protected async sending(
    text: string,
    { wait, files = [], ...more }: Sending<Schemas["MessageCreate"]>,
  ) {
    const body = { ...more, text, external_id: more.external_id ?? uniqueId() };
    for (const file of files) {
      const { id, kind } = await this.upload(file);
      body.attachments = [...(body.attachments ?? []), { id, kind }];
    }
    return { params: { path: this.path, query: { wait } }, body, ...this.transport.repeatable };
  }

  protected about(messageId: string) {
    return { params: { path: { ...this.at, message_id: checkId(messageId) } } };
  }

  private page(query: { order: "asc" | "desc"; cursor?: string; limit?: number }) {
    return this.api.GET(`${this.route}/messages`, { params: { path: this.at, query } });
  }
}
