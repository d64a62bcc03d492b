// The messages and notices that the chat shows, kept in step with pages and events.

import { call, get } from "../../server/api.js";

const PAGE = 50;
const NEW = ["message.received", "message.sent"];
const CHANGED = ["message.edited", "message.described"];

export class History {
  messages = new Map();
  notices = new Map();
  read = new Set();
  cursor = null;
  isLoaded = false;
  #deleted = new Set();
  #quoted = new Map();
  #loadedThrough = 0;
  #queue = Promise.resolve();

  constructor(chat, onChange) {
    this.path = `${chat.path}/messages`;
    this.onChange = onChange;
  }

  get inOrder() {
    return [...this.messages.values()].sort((a, b) => new Date(a.sent_at) - new Date(b.sent_at));
  }

  // A quoted message, which may be older than those shown. It is null if it has been deleted, and
  // undefined until it has been read.
  find(id) {
    if (this.#deleted.has(id)) return null;
    if (this.isLoaded && !this.messages.has(id) && !this.#quoted.has(id)) {
      this.#quoted.set(id, undefined);
      this.#inTurn(() => this.#readQuoted(id)).catch(console.debug);
    }
    return this.messages.get(id) ?? this.#quoted.get(id);
  }

  // All that is shown is read again, since any of it may have changed while the stream was down.
  reload() {
    return this.#inTurn(async () => {
      const page = await this.#page(null, Math.min(1000, Math.max(PAGE, this.messages.size)));
      this.messages.clear();
      this.notices.clear();
      this.#quoted.clear();
      [this.#loadedThrough, this.isLoaded] = [page.last_event_id, true];
      this.#prepend(page);
    });
  }

  loadEarlier() {
    return this.#inTurn(async () => this.cursor && this.#prepend(await this.#page(this.cursor)));
  }

  add(message) {
    const isNew = !this.messages.has(message.id) && !this.#deleted.has(message.id);
    if (isNew) this.messages.set(message.id, message);
    this.onChange();
  }

  hear({ id, type, data }) {
    // An erased person's reactions and mentions go with no event of their own.
    const isErased = type === "room.left" && data.person_id === null;
    if (type === "history.imported" || isErased) return this.reload().catch(console.debug);
    return this.#inTurn(() => {
      if (type === "message.read") data.message_ids.forEach((one) => this.read.add(one));
      if (type === "notice") this.#addNotice(data);
      if (id <= this.#loadedThrough) return;
      const known = this.messages.get(data.id);
      if (NEW.includes(type) || (known && CHANGED.includes(type))) this.messages.set(data.id, data);
      if (this.#quoted.has(data.id) && CHANGED.includes(type)) this.#quoted.set(data.id, data);
      if (type === "message.reacted" && known) {
        const others = known.reactions.filter(
          (reaction) => reaction.by !== data.by || reaction.author?.id !== data.author?.id,
        );
        this.messages.set(data.id, {
          ...known,
          reactions: data.emoji ? [...others, data] : others,
        });
      }
      if (type === "message.deleted") this.#remove(data.id);
      if (type === "conversation.erased") {
        [...this.messages.keys(), ...this.#quoted.keys()].forEach((one) => this.#remove(one));
        this.notices.clear();
        this.cursor = null;
      }
    });
  }

  // An event waits for a page that is on its way, which would otherwise undo it.
  #inTurn(change) {
    const done = this.#queue.then(change).then(this.onChange);
    this.#queue = done.catch(console.debug);
    return done;
  }

  #page(cursor, limit = PAGE) {
    const query = { order: "desc", limit, cursor };
    return call("GET", this.path, { query, signal: AbortSignal.timeout(20_000) });
  }

  async #readQuoted(id) {
    try {
      this.#quoted.set(id, await get(`${this.path}/${id}`));
    } catch (error) {
      if (error.status !== 404) throw error;
      this.#remove(id);
    }
  }

  #prepend(page) {
    const earlier = page.items.toReversed().map((message) => [message.id, message]);
    this.messages = new Map([...earlier, ...this.messages]);
    page.notices.forEach((notice) => this.#addNotice(notice));
    this.cursor = page.next_cursor;
  }

  #addNotice(notice) {
    this.notices.set(`${notice.kind} ${notice.at}`, notice);
  }

  #remove(id) {
    this.messages.delete(id);
    this.#quoted.delete(id);
    this.#deleted.add(id);
  }
}
