import { follow, type FollowOptions } from "./stream.js";
import { asFile, checkId, dataOf, each, type Transport, uniqueId } from "./transport.js";
import type { Schemas, Waiting } from "./types.js";

const C = "/v1/personas/{persona_id}/conversations/{conversation_id}";
const M = `${C}/messages/{message_id}` as const;

type File = Blob | Uint8Array<ArrayBuffer>;
type Sending = Waiting & Partial<Schemas["MessageCreate"]> & { files?: File[] };
type Names = string | string[];
type Importing = Waiting & {
  persona_speaker?: Names;
  user_speaker?: Names;
  chat?: Names;
  timezone?: string;
  date_order?: Schemas["ImportView"]["date_order"];
  learn?: boolean;
};

const listOf = (names: Names = []) => [names].flat();

/** One user's conversation with a persona. It is made on first use. */
export class ConversationClient {
  constructor(
    private readonly transport: Transport,
    private readonly path: { persona_id: string; conversation_id: string },
  ) {}

  private get api() {
    return this.transport.api;
  }

  get() {
    return dataOf(this.api.GET(C, { params: { path: this.path } }));
  }

  configure(body: Schemas["ConversationChange"]) {
    return dataOf(this.api.PUT(C, { params: { path: this.path }, body }));
  }

  /** Give it to the person whose link code this is. */
  link(code: string) {
    return dataOf(this.api.POST(`${C}/link`, { params: { path: this.path }, body: { code } }));
  }

  /**
   * Every message gets an `external_id`, so that a lost answer can be asked for again. `files` are
   * photos or recordings, which are uploaded first.
   */
  async send(text: string, { wait, files = [], ...more }: Sending = {}) {
    const params = { path: this.path, query: { wait } };
    const body = { ...more, text, external_id: more.external_id ?? uniqueId() };
    for (const file of files) {
      const { id, kind } = await this.upload(file);
      body.attachments = [...(body.attachments ?? []), { id, kind }];
    }
    return dataOf(this.api.POST(`${C}/messages`, { params, body, ...this.transport.repeatable }));
  }

  upload(file: File) {
    const options = { params: { path: this.path }, ...asFile(file), ...this.transport.repeatable };
    return dataOf(this.api.POST(`${C}/attachments`, options));
  }

  download(attachmentId: string) {
    const params = { path: { ...this.path, attachment_id: checkId(attachmentId) } };
    return dataOf(this.api.GET(`${C}/attachments/{attachment_id}`, { params, parseAs: "blob" }));
  }

  message(id: string) {
    return dataOf(this.api.GET(M, this.about(id)));
  }

  edit(id: string, text: string) {
    const options = { ...this.about(id), body: { text }, ...this.transport.repeatable };
    return dataOf(this.api.PATCH(M, options));
  }

  async delete(id: string) {
    await this.api.DELETE(M, this.about(id));
  }

  /** `null` takes the user's reaction back. */
  async react(id: string, emoji: string | null) {
    if (emoji) await this.api.PUT(`${M}/reaction`, { ...this.about(id), body: { emoji } });
    else await this.api.DELETE(`${M}/reaction`, this.about(id));
  }

  /** Call it every few seconds while the user types, and a reply waits for them. */
  async typing() {
    await this.api.POST(`${C}/typing`, { params: { path: this.path } });
  }

  /** Gives the number of messages that are still unread. */
  async markRead(upTo: string) {
    const options = { params: { path: this.path }, ...this.transport.repeatable };
    return (await dataOf(this.api.POST(`${C}/read`, { ...options, body: { up_to: upTo } }))).unread;
  }

  /** Replace the latest reply. */
  regenerate(turnId: string, { wait, ...body }: Waiting & Schemas["Regeneration"] = {}) {
    const params = { path: { ...this.path, turn_id: checkId(turnId) }, query: { wait } };
    const options = { params, body, ...this.transport.repeatable };
    return dataOf(this.api.POST(`${C}/turns/{turn_id}/regenerate`, options));
  }

  private about(messageId: string) {
    return { params: { path: { ...this.path, message_id: checkId(messageId) } } };
  }

  /** From now, or from after an event's id. It reconnects and resumes by itself. */
  events(options: FollowOptions = {}) {
    const [persona, own] = [this.path.persona_id, this.path.conversation_id].map(
      encodeURIComponent,
    );
    return follow(this.transport, `/v1/personas/${persona}/conversations/${own}`, options);
  }

  messages(order: "asc" | "desc" = "asc") {
    return each((cursor) =>
      this.api.GET(`${C}/messages`, { params: { path: this.path, query: { order, cursor } } }),
    );
  }

  /** The newest messages first, and the event id to follow on from. */
  latest(limit = 50) {
    const params = { path: this.path, query: { order: "desc" as const, limit } };
    return dataOf(this.api.GET(`${C}/messages`, { params }));
  }

  importHistory(body: Schemas["HistoryImport"], query: Waiting = {}) {
    return dataOf(this.api.POST(`${C}/history`, { params: { path: this.path, query }, body }));
  }

  /**
   * Another app's chat export. Sending it again adds nothing. Where it leaves something open, the
   * error has the answers in `details.choices`.
   */
  importFile(file: File, options: Importing = {}) {
    const { persona_speaker: hers, user_speaker: theirs, chat } = options;
    const names = {
      persona_speaker: listOf(hers),
      user_speaker: listOf(theirs),
      chat: listOf(chat),
    };
    const params = { path: this.path, query: { ...options, ...names } };
    return dataOf(
      this.api.POST(`${C}/history/file`, { params, ...this.transport.streaming(file) }),
    );
  }

  importProgress(importId: string, query: Waiting = {}) {
    const path = { ...this.path, import_id: checkId(importId) };
    return dataOf(this.api.GET(`${C}/history/imports/{import_id}`, { params: { path, query } }));
  }

  speakFirst({ wait, ...turn }: Waiting & Schemas["TurnCreate"] = {}) {
    const params = { path: this.path, query: { wait } };
    const body = turn.greeting ? turn : { ...turn, external_id: turn.external_id ?? uniqueId() };
    return dataOf(this.api.POST(`${C}/turns`, { params, body, ...this.transport.repeatable }));
  }

  /** However often this is called, the greeting is sent once. */
  greet(options: Waiting = {}) {
    return this.speakFirst({ ...options, greeting: true });
  }

  turns(kind?: Schemas["TurnView"]["kind"]) {
    return each((cursor) =>
      this.api.GET(`${C}/turns`, { params: { path: this.path, query: { kind, cursor } } }),
    );
  }

  trace(turnId: string) {
    const path = { ...this.path, turn_id: checkId(turnId) };
    return dataOf(this.api.GET(`${C}/turns/{turn_id}`, { params: { path } }));
  }

  cancel(turnId: string) {
    const path = { ...this.path, turn_id: checkId(turnId) };
    return dataOf(this.api.DELETE(`${C}/turns/{turn_id}`, { params: { path } }));
  }

  relationship() {
    return dataOf(this.api.GET(`${C}/relationship`, { params: { path: this.path } }));
  }

  /** Let her write first again, after the user had asked her not to. */
  async liftPause() {
    await this.api.DELETE(`${C}/pause`, { params: { path: this.path } });
  }

  /** For a browser. It opens this conversation's chat, and whatever its scopes add. */
  createToken(ttlSeconds = 3600, scopes?: Schemas["TokenCreate"]["scopes"]) {
    const body = { ttl_seconds: ttlSeconds, scopes };
    return dataOf(this.api.POST(`${C}/tokens`, { params: { path: this.path }, body }));
  }

  export() {
    return dataOf(this.api.GET(`${C}/export`, { params: { path: this.path } }));
  }

  async erase() {
    await this.api.DELETE(C, { params: { path: this.path }, ...this.transport.repeatable });
  }
}
