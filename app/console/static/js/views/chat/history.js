// The messages and notices that the chat shows, kept in step with pages and events.

import { call, chatPath } from "../../api.js";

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
  #loadedThrough = 0;
  #queue = Promise.resolve();

  constructor(persona, onChange) {
    this.path = `${chatPath(persona.id)}/messages`;
    this.onChange = onChange;
  }

  get inOrder() {
    return [...this.messages.values()].sort((a, b) => new Date(a.sent_at) - new Date(b.sent_at));
  }

  // All that is shown is read again, since any of it may have changed while the stream was down.
  reload() {
    return this.#inTurn(async () => {
      const page = await this.#page(null, Math.min(1000, Math.max(PAGE, this.messages.size)));
      this.messages.clear();
      this.notices.clear();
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
    return this.#inTurn(() => {
      if (type === "message.read") data.message_ids.forEach((one) => this.read.add(one));
      if (type === "notice") this.#addNotice(data);
      if (id <= this.#loadedThrough) return;
      const known = this.messages.get(data.id);
      if (NEW.includes(type) || (known && CHANGED.includes(type))) this.messages.set(data.id, data);
      if (type === "message.reacted" && known) {
        const others = known.reactions.filter((reaction) => reaction.by !== data.by);
        this.messages.set(data.id, {
          ...known,
          reactions: data.emoji ? [...others, data] : others,
        });
      }
      if (type === "message.deleted") this.#remove(data.id);
      if (type === "conversation.erased") {
        [...this.messages.keys()].forEach((one) => this.#remove(one));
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
    this.#deleted.add(id);
  }
}
