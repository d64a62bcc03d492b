import { dataOf, each, type Transport } from "./transport.js";
import type { Schemas } from "./types.js";

const W = "/v1/webhooks/{webhook_id}";

/** To check what it sends, use the `standardwebhooks` package. */
export class WebhookClient {
  constructor(
    private readonly transport: Transport,
    private readonly path: { webhook_id: string },
  ) {}

  private get api() {
    return this.transport.api;
  }

  get() {
    return dataOf(this.api.GET(W, { params: { path: this.path } }));
  }

  update(body: Schemas["WebhookChange"]) {
    return dataOf(this.api.PATCH(W, { params: { path: this.path }, body }));
  }

  /** Gives the new secret. The old one signs too for a while. */
  async rotate(body: Schemas["Rotation"] = {}) {
    const rotated = this.api.POST(`${W}/rotate`, { params: { path: this.path }, body });
    return (await dataOf(rotated)).secret;
  }

  deliveries(status?: Schemas["DeliveryView"]["status"]) {
    return each((cursor) =>
      this.api.GET(`${W}/deliveries`, { params: { path: this.path, query: { status, cursor } } }),
    );
  }

  /** Send every retained event after this one again. */
  async replay(after: number) {
    await this.api.POST(`${W}/replay`, { params: { path: this.path }, body: { after } });
  }

  async resend(eventId: number) {
    const path = { ...this.path, event_id: eventId };
    await this.api.POST(`${W}/deliveries/{event_id}/replay`, { params: { path } });
  }

  async delete() {
    await this.api.DELETE(W, { params: { path: this.path } });
  }
}
