import { ChannelClient } from "./channel.js";
import { PersonClient } from "./person.js";
import { PersonaClient } from "./persona.js";
import { RoomClient } from "./room.js";
import type { paths } from "./schema.js";
import { follow, type FollowOptions } from "./stream.js";
import { checkId, type ClientOptions, dataOf, each, Transport } from "./transport.js";
import type { Schemas, Waiting } from "./types.js";
import { WebhookClient } from "./webhook.js";

/** A server. */
export class Offhours {
  private readonly transport: Transport;

  constructor(options: ClientOptions = {}) {
    this.transport = new Transport(options);
  }

  /** Every route, typed, as an openapi-fetch client that throws on a refusal. */
  get api() {
    return this.transport.api;
  }

  persona(id: string) {
    return new PersonaClient(this.transport, { persona_id: checkId(id) });
  }

  personas() {
    return each((cursor) => this.api.GET("/v1/personas", { params: { query: { cursor } } }));
  }

  person(id: string) {
    return new PersonClient(this.transport, { person_id: checkId(id) });
  }

  /** `q` is part of an id or a name. */
  people(q?: string) {
    return each((cursor) => this.api.GET("/v1/people", { params: { query: { q, cursor } } }));
  }

  room(id: string) {
    return new RoomClient(this.transport, { room_id: checkId(id) });
  }

  rooms(query: { persona_id?: string; person_id?: string } = {}) {
    return each((cursor) => this.api.GET("/v1/rooms", { params: { query: { ...query, cursor } } }));
  }

  createPersona(body: Schemas["PersonaCreate"], query: Waiting = {}) {
    return dataOf(this.api.POST("/v1/personas", { params: { query }, body }));
  }

  restore(archive: Blob | Uint8Array<ArrayBuffer>, id?: string) {
    const options = { params: { query: { id } }, ...this.transport.streaming(archive) };
    return dataOf(this.api.POST("/v1/personas/restore", options));
  }

  /** A character card's file: JSON, PNG or CHARX. */
  importCard(
    card: Blob | Uint8Array<ArrayBuffer>,
    query: { id?: string; display_name?: string } = {},
  ) {
    const options = { params: { query }, ...this.transport.streaming(card) };
    return dataOf(this.api.POST("/v1/personas/import", options));
  }

  /** For a shipped game. It opens only these NPCs, named by id or by a prefix: `bandit_*`. */
  createNpcToken(body: Schemas["NpcTokenCreate"]) {
    return dataOf(this.api.POST("/v1/npc-tokens", { body }));
  }

  createWebhook(body: Schemas["WebhookCreate"]) {
    return dataOf(this.api.POST("/v1/webhooks", { body }));
  }

  webhook(id: string) {
    return new WebhookClient(this.transport, { webhook_id: checkId(id) });
  }

  webhooks() {
    return each((cursor) => this.api.GET("/v1/webhooks", { params: { query: { cursor } } }));
  }

  createChannel(body: Schemas["ChannelCreate"]) {
    return dataOf(this.api.POST("/v1/channels", { body }));
  }

  channel(id: string) {
    return new ChannelClient(this.transport, { channel_id: checkId(id) });
  }

  channels(persona_id?: string) {
    return each((cursor) =>
      this.api.GET("/v1/channels", { params: { query: { persona_id, cursor } } }),
    );
  }

  /** Each is asked for its tools now. A persona's `mcp` names those that she may call. */
  async mcpServers() {
    return (await dataOf(this.api.GET("/v1/mcp/servers"))).items;
  }

  createKey(body: Schemas["KeyCreate"]) {
    return dataOf(this.api.POST("/v1/keys", { body }));
  }

  keys() {
    return each((cursor) => this.api.GET("/v1/keys", { params: { query: { cursor } } }));
  }

  async revokeKey(id: string) {
    await this.api.DELETE("/v1/keys/{key_id}", { params: { path: { key_id: checkId(id) } } });
  }

  usage(query: paths["/v1/usage"]["get"]["parameters"]["query"] = {}) {
    return each((cursor) => this.api.GET("/v1/usage", { params: { query: { ...query, cursor } } }));
  }

  /** One for each UTC day. By default, the thirty that end today. */
  async insights(query: paths["/v1/insights"]["get"]["parameters"]["query"] = {}) {
    return (await dataOf(this.api.GET("/v1/insights", { params: { query } }))).items;
  }

  /** All conversations' and rooms' events, on one connection that resumes by itself. */
  events(options: FollowOptions = {}) {
    return follow(this.transport, "/v1", options);
  }
}
