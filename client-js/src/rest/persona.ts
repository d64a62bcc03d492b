import { AlbumClient } from "./album.js";
import { ConversationClient } from "./conversation.js";
import type { paths } from "./schema.js";
import { asFile, checkId, dataOf, each, type Transport } from "./transport.js";
import type { Schemas, Waiting } from "./types.js";

const P = "/v1/personas/{persona_id}";

type Query<Route extends "facts" | "diary" | "schedule" | "availability"> =
  paths[`${typeof P}/${Route}`]["get"]["parameters"]["query"];

export class PersonaClient {
  constructor(
    private readonly transport: Transport,
    private readonly path: { persona_id: string },
  ) {}

  private get api() {
    return this.transport.api;
  }

  conversation(id: string) {
    return new ConversationClient(this.transport, { ...this.path, conversation_id: checkId(id) });
  }

  get album() {
    return new AlbumClient(this.transport, this.path);
  }

  /** `q` is part of a conversation's id, or of its user's id or name. */
  conversations(query: { q?: string; order?: "id" | "recent" } = {}) {
    return each((cursor) =>
      this.api.GET(`${P}/conversations`, {
        params: { path: this.path, query: { ...query, cursor } },
      }),
    );
  }

  get() {
    return dataOf(this.api.GET(P, { params: { path: this.path } }));
  }

  update(body: Schemas["PersonaUpdate"]) {
    return dataOf(this.api.PATCH(P, { params: { path: this.path }, body }));
  }

  /** The persona as authored, with nothing from any conversation. */
  definition() {
    return dataOf(this.api.GET(`${P}/definition`, { params: { path: this.path } }));
  }

  /** Create the persona, or change it to match. Its conversations are left alone. */
  apply(body: Schemas["Definition-Input"], query: Waiting = {}) {
    return dataOf(this.api.PUT(`${P}/definition`, { params: { path: this.path, query }, body }));
  }

  setImage(image: Blob | Uint8Array<ArrayBuffer>) {
    return dataOf(this.api.PUT(`${P}/image`, { params: { path: this.path }, ...asFile(image) }));
  }

  availability(query: Query<"availability"> = {}) {
    return dataOf(this.api.GET(`${P}/availability`, { params: { path: this.path, query } }));
  }

  override(body: Schemas["OverrideCreate"]) {
    const params = { path: this.path };
    return dataOf(this.api.POST(`${P}/availability/overrides`, { params, body }));
  }

  schedule(query: Query<"schedule"> = {}) {
    return each((cursor) =>
      this.api.GET(`${P}/schedule`, { params: { path: this.path, query: { ...query, cursor } } }),
    );
  }

  setRoutine(body: Schemas["Routine"]) {
    return dataOf(this.api.PUT(`${P}/routine`, { params: { path: this.path }, body }));
  }

  diary(query: Query<"diary"> = {}) {
    return each((cursor) =>
      this.api.GET(`${P}/diary`, { params: { path: this.path, query: { ...query, cursor } } }),
    );
  }

  facts(query: Query<"facts"> = {}) {
    return each((cursor) =>
      this.api.GET(`${P}/facts`, { params: { path: this.path, query: { ...query, cursor } } }),
    );
  }

  addFact(body: Schemas["FactCreate"]) {
    return dataOf(this.api.POST(`${P}/facts`, { params: { path: this.path }, body }));
  }

  async recall(body: Schemas["RecallRequest"]) {
    const options = { params: { path: this.path }, body, ...this.transport.repeatable };
    return (await dataOf(this.api.POST(`${P}/recall`, options))).items;
  }

  usage(conversationId?: string) {
    const params = { path: this.path, query: { conversation_id: conversationId } };
    return dataOf(this.api.GET(`${P}/usage`, { params }));
  }

  /** An archive for `Offhours.restore`. */
  export() {
    return dataOf(this.api.GET(`${P}/export`, { params: { path: this.path }, parseAs: "blob" }));
  }

  /** The same archive as a stream, for one that is too large to hold. */
  async exportStream() {
    const options = { params: { path: this.path }, parseAs: "stream" } as const;
    return (await dataOf(this.api.GET(`${P}/export`, options))) as ReadableStream<Uint8Array>;
  }

  async erase() {
    await this.api.DELETE(P, { params: { path: this.path } });
  }
}
