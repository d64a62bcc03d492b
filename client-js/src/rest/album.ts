import type { File } from "./chat.js";
import { asFile, checkId, dataOf, each, type Transport } from "./transport.js";

const A = "/v1/personas/{persona_id}/album";

/** The photos that a persona can send. She picks one by its description. */
export class AlbumClient {
  constructor(
    private readonly transport: Transport,
    private readonly path: { persona_id: string },
  ) {}

  private get api() {
    return this.transport.api;
  }

  /** The same file again only changes its description. */
  add(picture: File, description: string) {
    const params = { path: this.path, query: { description } };
    return dataOf(this.api.POST(A, { params, ...asFile(picture), ...this.transport.repeatable }));
  }

  pictures() {
    return each((cursor) => this.api.GET(A, { params: { path: this.path, query: { cursor } } }));
  }

  download(id: string) {
    return dataOf(this.api.GET(`${A}/{picture_id}`, { ...this.about(id), parseAs: "blob" }));
  }

  async remove(id: string) {
    await this.api.DELETE(`${A}/{picture_id}`, this.about(id));
  }

  private about(id: string) {
    return { params: { path: { ...this.path, picture_id: checkId(id) } } };
  }
}
