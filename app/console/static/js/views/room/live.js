// An open room's personas, people and turns, kept in step with its events. It fires `change`.

import { personas } from "../../personas.js";
import { all, get, roomPath } from "../../server/api.js";
import { listen, mayHaveMissed } from "../../server/stream.js";
import { isRunning } from "../chat/replying.js";

// Her activity can change while her mode does not, and no event says so.
const LOOK_AGAIN_MS = 60_000;
const BETWEEN_READS_MS = 200;

export class LiveRoom extends EventTarget {
  personas = [];
  members = null;
  #turns = [];
  #readPersonas = this.#reader(async () => (this.personas = (await get(this.path)).personas));
  #readMembers = this.#reader(async () => (this.members = await all(`${this.path}/members`)));
  #readTurns = this.#reader(async () => (this.#turns = (await get(`${this.path}/turns`)).items));

  constructor(id, signal) {
    super();
    Object.assign(this, { id, path: roomPath(id) });
    listen((event) => this.#hear(event).catch(console.debug), signal);
    const look = () => document.hidden || this.#readPersonas().catch(console.debug);
    const timer = setInterval(look, LOOK_AGAIN_MS);
    signal.addEventListener("abort", () => clearInterval(timer));
  }

  load() {
    return Promise.all([this.#readPersonas(), this.#readMembers(), this.#readTurns()]);
  }

  // As `ownSeat` is for the console's own chat.
  seatOf(persona) {
    const hers = () => this.#turns.filter((turn) => turn.persona_id === persona.id);
    const isWaiting = ({ status }) => ["waiting", "deferred"].includes(status);
    return {
      persona: personas.get(persona.id) ?? persona,
      path: `${this.path}/turns`,
      isInRoom: true,
      changes: this,
      availability: () => this.personas.find(({ id }) => id === persona.id)?.availability,
      activeTurn: () => hers().find(isRunning) ?? hers().find(isWaiting),
      refresh: () => Promise.all([this.#readPersonas(), this.#readTurns()]),
      turns: () => this.#readTurns().then(hers),
    };
  }

  async #hear(event) {
    const { type, room_id: roomId, persona_id: personaId, conversation_id: conversation } = event;
    if (mayHaveMissed(event) || (roomId === this.id && type === "room.updated")) return this.load();
    const isHere = roomId
      ? roomId === this.id
      : !conversation && this.personas.some(({ id }) => id === personaId);
    if (!isHere) return;
    if (/^room\.(joined|left)/.test(type) || this.#isRenamed(event)) await this.#readMembers();
    if (/^(availability|schedule|persona|image)\./.test(type))
      await Promise.all([this.#readPersonas(), this.#readTurns()]);
    if (/^(typing|turn\.|message\.(received|read))/.test(type)) await this.#readTurns();
  }

  #isRenamed({ type, data: { author } }) {
    const isThem = (member) => member.person_id === author.id && member.name !== author.name;
    return type === "message.received" && this.members?.some(isThem);
  }

  // One read at a time, however busy the room is. All who ask meanwhile share the next.
  #reader(read) {
    let [last, next] = [Promise.resolve(), null];
    return () => {
      if (next) return next;
      next = last.then(async () => {
        next = null;
        await read();
        this.dispatchEvent(new Event("change"));
      });
      const rest = () => new Promise((resolve) => setTimeout(resolve, BETWEEN_READS_MS));
      last = next.then(rest, rest);
      return next;
    };
  }
}
