// A conversation's messages and notices, with the way back to earlier ones. It only reads.

import { withdraw } from "../../kept/outbox.js";
import { button, h } from "../../page/dom.js";
import { now } from "../../words/time.js";
import { History } from "./history.js";
import { messageLine, noticeLine, pendingLine } from "./lines.js";
import { Thread } from "./thread.js";
import { openTrace } from "./trace.js";

export class Transcript {
  #thread = new Thread();
  #earlier = button("Earlier messages", () => this.#loadEarlier(), ".quiet");

  // `whenEmpty` is shown in place of no messages. `onMore` gives each message a menu.
  constructor(chat, { whenEmpty, onChange = () => this.draw(), onMore }) {
    Object.assign(this, { chat, whenEmpty, onMore, history: new History(chat, onChange) });
    whenEmpty.hidden = this.#earlier.hidden = true;
    this.lines = h(".lines.view", this.#earlier, whenEmpty, this.#thread.element);
    const attributes = { tabindex: 0, role: "region", "aria-label": "Conversation" };
    this.element = h(".scroller", attributes, this.lines);
  }

  // `pending` are items for the thread that follow what is stored.
  draw(pending = []) {
    const { inOrder: messages, notices, cursor, isLoaded } = this.history;
    // After a reload there are no "read" events to go by, but whatever was answered was read.
    const answered = messages.findLastIndex(
      ({ role, reactions }) => role === "persona" || reactions.some(({ by }) => by === "persona"),
    );
    const said = messages.map((message, place) =>
      this.#messageItem(message, messages[place - 1], place <= answered),
    );
    const told = [...notices].map(([key, notice]) => noticeItem(key, notice));
    const past = [...said, ...told].sort((a, b) => new Date(a.at) - new Date(b.at));
    this.#thread.show([...past, ...pending]);
    this.#earlier.hidden = !cursor;
    this.whenEmpty.hidden = !isLoaded || past.length + pending.length > 0;
  }

  async #loadEarlier() {
    await this.history.loadEarlier();
    if (this.#earlier.hidden) this.element.focus({ preventScroll: true });
  }

  #messageItem(message, previous, isAnswered) {
    const { id, turn_id: turnId, reply_to: quotedId } = message;
    const state = {
      message,
      quoted: quotedId ? this.history.find(quotedId) : undefined,
      isRead: isAnswered || this.history.read.has(id),
      ...this.chat.lookOf?.(message, previous),
    };
    const build = (before) =>
      messageLine(this.chat, message, before, {
        ...state,
        onMore: this.onMore && (() => this.onMore(message)),
        onExplain: () => openTrace(this.chat, turnId),
        onReveal: () => state.quoted && this.#thread.reveal(keyOf(state.quoted)),
      });
    return { key: keyOf(message), at: message.sent_at, state, build };
  }
}

// A message keeps the line that it had while it was on its way. In a room, two people may use the
// same `external_id`.
const keyOf = ({ id, external_id, author, person_id = author?.id }) =>
  external_id ? `sent as ${external_id} by ${person_id}` : id;

// Lines for the outbox's entries that have not arrived. `takeBack` returns one to the message box.
export function pendingItems(entries, history, takeBack) {
  const arrived = new Set(history.inOrder.map(keyOf));
  return entries
    .filter((entry) => !arrived.has(keyOf(entry)))
    .flatMap((entry) => {
      const onEdit = () => (takeBack(entry), withdraw(entry, { keepFiles: true }));
      const build = (before) =>
        pendingLine(entry, before, { onEdit, onDiscard: () => withdraw(entry) });
      const key = keyOf(entry);
      return [
        { key, at: now(), state: [entry.refusal, entry.isDelayed], build },
        ...(entry.notices ?? []).map((notice) => noticeItem(`${key} ${notice.kind}`, notice)),
      ];
    });
}

function noticeItem(key, notice) {
  return { key, at: notice.at, state: notice.text, build: () => noticeLine(notice) };
}
