import { dataOf, each, type Transport } from "./transport.js";
import type { Schemas } from "./types.js";

const PERSON = "/v1/people/{person_id}";

/** A user, across their conversations. `configure({person_id})` gives them one. */
export class PersonClient {
  constructor(
    private readonly transport: Transport,
    private readonly path: { person_id: string },
  ) {}

  private get api() {
    return this.transport.api;
  }

  get() {
    return dataOf(this.api.GET(PERSON, { params: { path: this.path } }));
  }

  /** It adds a person who is not there yet. */
  update(body: Schemas["PersonChange"]) {
    return dataOf(this.api.PUT(PERSON, { params: { path: this.path }, body }));
  }

  conversations() {
    return each((cursor) =>
      this.api.GET(`${PERSON}/conversations`, { params: { path: this.path, query: { cursor } } }),
    );
  }

  createLinkCode() {
    return dataOf(this.api.POST(`${PERSON}/link-codes`, { params: { path: this.path } }));
  }

  export() {
    return dataOf(this.api.GET(`${PERSON}/export`, { params: { path: this.path } }));
  }

  /** It resolves once all is gone, however long that takes. */
  async erase() {
    const request = { params: { path: this.path }, ...this.transport.repeatable };
    while ((await this.api.DELETE(PERSON, request)).response.status === 202);
  }
}
