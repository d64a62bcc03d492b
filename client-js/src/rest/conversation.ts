import { C, ChatClient, type ConversationPath, type File, type Sending } from "./chat.js";
import { checkId, dataOf, each, uniqueId } from "./transport.js";
import type { Schemas, Waiting } from "./types.js";

const M = `${C}/messages/{message_id}` as const;

type Shapes = {
  message: Schemas["MessageView"];
  page: Schemas["MessagePage"];
  turn: Schemas["TurnView"];
  turnResult: Schemas["TurnResult"];
  export: Schemas["ConversationExport"];
};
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
export class ConversationClient extends ChatClient<ConversationPath, Shapes> {
  protected readonly route = C;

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

  async send(text: string, options: Sending<Schemas["MessageCreate"]> = {}) {
    return dataOf(this.api.POST(`${C}/messages`, await this.sending(text, options)));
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
}
