import { ChatClient, R, type RoomPath, type Sending } from "./chat.js";
import { checkId, dataOf, each, uniqueId } from "./transport.js";
import type { Schemas, Waiting } from "./types.js";

const REACTION = `${R}/messages/{message_id}/reaction` as const;

type Shapes = {
  message: Schemas["RoomMessage"];
  page: Schemas["RoomMessagePage"];
  turn: Schemas["RoomTurn"];
  turnResult: Schemas["RoomTurnResult"];
  export: Schemas["RoomExport"];
};

/** A group chat. With a key, `person_id` says who acts. A room token acts as its own person. */
export class RoomClient extends ChatClient<RoomPath, Shapes> {
  protected readonly route = R;

  get() {
    return dataOf(this.api.GET(R, { params: { path: this.path } }));
  }

  /** A `title` and `persona_ids` make a new room. A persona who is taken out forgets it. */
  update(body: Schemas["RoomChange"]) {
    return dataOf(this.api.PUT(R, { params: { path: this.path }, body }));
  }

  members() {
    return each((cursor) =>
      this.api.GET(`${R}/members`, { params: { path: this.path, query: { cursor } } }),
    );
  }

  /** Their messages stay, and their tokens end. */
  async leave(personId: string) {
    const path = { ...this.path, person_id: checkId(personId) };
    await this.api.DELETE(`${R}/members/{person_id}`, { params: { path } });
  }

  /** A person joins by writing. `mentions` holds ids of the room's personas or people. */
  async send(text: string, options: Sending<Schemas["RoomMessageCreate"]> = {}) {
    return dataOf(this.api.POST(`${R}/messages`, await this.sending(text, options)));
  }

  /** `null` takes that person's reaction back. */
  async react(id: string, emoji: string | null, who: { person_id?: string } = {}) {
    const { params } = this.about(id);
    if (emoji) await this.api.PUT(REACTION, { params, body: { ...who, emoji } });
    else await this.api.DELETE(REACTION, { params: { ...params, query: who } });
  }

  speakFirst({ wait, ...turn }: Waiting & Schemas["RoomTurnCreate"]) {
    const params = { path: this.path, query: { wait } };
    const body = turn.greeting ? turn : { ...turn, external_id: turn.external_id ?? uniqueId() };
    return dataOf(this.api.POST(`${R}/turns`, { params, body, ...this.transport.repeatable }));
  }

  turns() {
    return each((cursor) =>
      this.api.GET(`${R}/turns`, { params: { path: this.path, query: { cursor } } }),
    );
  }

  /** For a browser. It reads the room, and writes in it as that person, who now joins. */
  createToken(body: Schemas["RoomTokenCreate"]) {
    return dataOf(this.api.POST(`${R}/tokens`, { params: { path: this.path }, body }));
  }
}
