// The list of bubbles. Lines are added one by one, so that a screen reader says only what is new.

import { fill, h, icon } from "../dom.js";
import { clock, dayName } from "../time.js";

export class Thread {
  element = h(".thread", { role: "log", "aria-label": "Messages" });
  #lines = new Map();
  #marks = new Map();
  #days = new Map();

  constructor(name, explain) {
    this.name = name;
    this.explain = explain;
  }

  get isEmpty() {
    return this.#lines.size === 0;
  }

  addMessage(message, isFresh = false) {
    if (this.#lines.has(message.id)) return;
    const isUsers = message.role === "user";
    const mark = isUsers && h("span", { role: "img", "aria-label": "Sent" }, icon("sent"));
    if (mark) this.#marks.set(message.id, mark);
    const parts = [
      h("span.unseen", {}, `${isUsers ? "You" : this.name}: `),
      h("span.prose", { dir: "auto" }, message.text),
      h("span.meta", {}, clock(message.sent_at), mark),
    ];
    const style = `.bubble${isUsers ? ".user" : ""}${isFresh ? ".fresh" : ""}`;
    const line =
      !isUsers && message.turn_id
        ? h(
            `button${style}`,
            { title: "Why this reply?", onclick: () => this.explain(message.turn_id) },
            parts,
          )
        : h(style, {}, parts);
    this.#place(message.id, message.sent_at, line);
  }

  addNotice(notice) {
    const attributes = { role: notice.kind === "crisis" ? "alert" : "note" };
    const line = h(
      `p.notice.prose${notice.kind === "crisis" ? ".crisis" : ""}`,
      attributes,
      notice.text,
    );
    this.#place(`${notice.kind} ${notice.at}`, notice.at, line);
  }

  markRead(ids) {
    for (const id of ids) {
      const mark = this.#marks.get(id);
      if (mark) fill(mark, icon("read")).ariaLabel = "Read";
    }
  }

  // After a reload there are no "read" events to go by, but whatever was answered was read.
  markAnsweredRead() {
    const inOrder = [...this.element.querySelectorAll(".bubble")];
    const lastReply = inOrder.findLastIndex((line) => !line.matches(".user"));
    this.markRead(
      [...this.#marks.keys()].filter((id) => inOrder.indexOf(this.#lines.get(id)) < lastReply),
    );
  }

  #place(id, at, line) {
    if (this.#lines.has(id)) return;
    this.#lines.set(id, line);
    line.time = new Date(at).getTime();
    this.#headDay(new Date(at).setHours(0, 0, 0, 0));
    this.#insert(line);
  }

  #headDay(midnight) {
    if (this.#days.has(midnight)) return;
    this.#days.set(midnight, Object.assign(h("p.day"), { time: midnight }));
    // All are named again, since a new day turns "Today" into "Yesterday".
    for (const [day, heading] of this.#days) heading.textContent = dayName(day);
    this.#insert(this.#days.get(midnight));
  }

  #insert(line) {
    this.element.insertBefore(
      line,
      [...this.element.children].find((other) => other.time > line.time) ?? null,
    );
  }
}
