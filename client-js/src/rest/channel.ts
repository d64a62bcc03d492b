import { dataOf, type Transport } from "./transport.js";
import type { Schemas } from "./types.js";

const CHANNEL = "/v1/channels/{channel_id}";

/** A persona's place on Telegram, Discord or Matrix. */
export class ChannelClient {
  constructor(
    private readonly transport: Transport,
    private readonly path: { channel_id: string },
  ) {}

  get() {
    return dataOf(this.transport.api.GET(CHANNEL, { params: { path: this.path } }));
  }

  /** Even with no changes, it connects again. */
  update(body: Schemas["ChannelChange"] = {}) {
    return dataOf(this.transport.api.PATCH(CHANNEL, { params: { path: this.path }, body }));
  }

  async delete() {
    await this.transport.api.DELETE(CHANNEL, { params: { path: this.path } });
  }
}
