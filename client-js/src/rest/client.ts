import { PersonaClient } from "./persona.js";
import { follow, type FollowOptions } from "./stream.js";
import { asFile, checkId, type ClientOptions, dataOf, each, Transport } from "./transport.js";
import type { Schemas, Waiting } from "./types.js";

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

  createPersona(body: Schemas["PersonaCreate"], query: Waiting = {}) {
    return dataOf(this.api.POST("/v1/personas", { params: { query }, body }));
  }

  restore(archive: Blob | Uint8Array<ArrayBuffer>, id?: string) {
    const options = { params: { query: { id } }, ...asFile(archive) };
    return dataOf(this.api.POST("/v1/personas/restore", options));
  }

  /** A character card's file: JSON, PNG or CHARX. */
  importCard(
    card: Blob | Uint8Array<ArrayBuffer>,
    query: { id?: string; display_name?: string } = {},
  ) {
    return dataOf(this.api.POST("/v1/personas/import", { params: { query }, ...asFile(card) }));
  }

  /** For a shipped game. It opens only these NPCs, named by id or by a prefix: `bandit_*`. */
  createNpcToken(body: Schemas["NpcTokenCreate"]) {
    return dataOf(this.api.POST("/v1/npc-tokens", { body }));
  }

  /** Every conversation's events on one connection, which reconnects and resumes by itself. */
  events(options: FollowOptions = {}) {
    return follow(this.transport, "/v1", options);
  }
}
