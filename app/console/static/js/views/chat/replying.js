// How the persona's next message is coming along: the typing dots, or a banner that says why it
// is late or has failed. Both follow from the turns, so a reload shows the same.

import { get, post } from "../../server/api.js";
import { button, h } from "../../page/dom.js";
import { later, now } from "../../words/time.js";
import { modelFault } from "../../words/wording.js";

const TYPING_GRACE_MS = 1500;
const SLOW_AFTER_MS = 30_000;

export class Replying {
  #ended = new Map();
  #writing = null;
  #heardAt = 0;
  #isTyping = false;
  #typingTimer;
  #text = h("span.grow", { role: "alert" });
  #retry = button("Try again", () => this.#tryAgain());

  constructor(seat, history, signal) {
    const { persona, path } = seat;
    Object.assign(this, { seat, persona, history, path });
    const attributes = {
      hidden: true,
      role: "img",
      "aria-label": `${persona.display_name} is typing`,
    };
    const dots = [0, 1, 2].map((place) => h("i", { "--place": place }));
    this.typing = h(".bubble.typing.bar", attributes, dots);
    this.banner = h(".banner.bar", { hidden: true }, this.#text, this.#retry);
    seat.changes.addEventListener("change", () => this.draw(), { signal });
  }

  async load() {
    const turns = await this.seat.turns();
    for (const turn of turns) if (turn.ended_at) this.#ended.set(turn.id, turn);
    // One may have ended while the list was on its way.
    if (turns.some((turn) => isRunning(turn) && !this.#ended.has(turn.id)))
      this.#typeUntil(later(10_000));
    return turns;
  }

  hear({ type, at, data }) {
    this.#heardAt = new Date(at);
    if (type === "conversation.erased") this.#ended.clear();
    if (type.startsWith("turn.") && data.ended_at) this.#ended.set(data.id, data);
    if (type === "typing") this.#typeUntil(data.until);
    else if (/^(turn\.|message\.sent|conversation\.erased)/.test(type)) this.#typeUntil(null);
  }

  // A failure stays up while it is being tried again, and the dots stay away, so nothing flickers.
  draw() {
    const [active, name] = [this.#active, this.persona.display_name];
    const [failed, isSlow] = [this.#failure(), this.#isSlow()];
    const text =
      (failed && describeFailure(name, failed, this.seat.isInRoom)) ||
      (isSlow && `${name} is taking longer than usual: the model has not answered yet.`) ||
      (active?.replaces && `${name} is writing that reply again…`) ||
      "";
    if (this.#text.textContent !== text) this.#text.textContent = text;
    this.banner.hidden = !text;
    this.banner.classList.toggle("problem", Boolean(failed));
    this.#retry.hidden = !failed || isRefused(failed);
    this.#retry.disabled = Boolean(active);
    this.typing.hidden = !this.#isTyping || Boolean(failed) || isSlow;
  }

  get #active() {
    const turn = this.seat.activeTurn();
    return turn && !this.#ended.has(turn.id) ? turn : null;
  }

  #typeUntil(until) {
    clearTimeout(this.#typingTimer);
    this.#isTyping = Boolean(until);
    const left = new Date(until) - now() + TYPING_GRACE_MS;
    if (until) this.#typingTimer = setTimeout(() => this.#typeUntil(null), left);
    this.draw();
  }

  // Counted from the turn's first attempt. Between attempts it is `waiting`.
  #isSlow() {
    const { id, status, expected_at: dueAt } = this.#active ?? {};
    if (this.#writing?.id !== id || !["planning", "waiting"].includes(status)) this.#writing = null;
    if (status === "planning") this.#writing ??= { id, since: new Date(dueAt) };
    return Math.max(now(), this.#heardAt) - this.#writing?.since > SLOW_AFTER_MS;
  }

  // The latest turn that failed, unless something has since made up for it.
  #failure() {
    const ended = [...this.#ended.values()].sort(
      (a, b) => new Date(a.ended_at) - new Date(b.ended_at),
    );
    const failed = ended.findLast(({ status }) => status === "failed");
    if (!failed || !this.history.isLoaded) return null;
    const since = ended.slice(ended.indexOf(failed) + 1);
    if (["delivering", "deferred"].includes(this.#active?.status)) since.push(this.#active);
    if (failed.replaces) {
      const last = this.history.inOrder.at(-1);
      const stands = last?.role === "persona" && last.turn_id === failed.replaces;
      return stands && !since.some((turn) => turn.replaces) ? failed : null;
    }
    const owed = failed.message_ids.filter((id) => this.history.messages.has(id));
    const newer = this.history.inOrder.filter(
      (one) => new Date(one.sent_at) > new Date(failed.ended_at),
    );
    const isSettled = failed.message_ids.length
      ? !owed.length ||
        newer.some(({ role }) => role === "user") ||
        since.some((turn) => turn.message_ids.includes(owed[0]))
      : newer.length ||
        since.some(({ id, status }) => status === "completed" || id === failed.superseded_by);
    return isSettled ? null : failed;
  }

  // The same `external_id`, or the same hint, makes it one turn, however many tabs ask.
  async #tryAgain() {
    await this.seat.refresh();
    const failed = this.#failure();
    if (!failed || this.#active) return;
    const { context, hint } = await get(`${this.path}/${failed.id}`);
    const greeting = isGreeting(failed);
    const external_id = `console:${greeting ? "greeting" : "retry"}:${failed.id}`;
    const persona_id = this.seat.isInRoom ? this.persona.id : undefined;
    if (failed.replaces) await post(`${this.path}/${failed.replaces}/regenerate`, { hint });
    else await post(this.path, { external_id, greeting, context, persona_id });
    await this.seat.refresh();
  }
}

export const isRunning = ({ status }) => ["planning", "delivering"].includes(status);

const isRefused = (turn) => /content filter/.test(turn.reason);
const isGreeting = (turn) => /^(offhours|console):greeting/.test(turn.external_id);

function describeFailure(name, turn, isInRoom) {
  const cause = modelFault(turn.reason);
  if (turn.replaces) return `${name} could not write that reply again, so it stays. ${cause}`;
  if (!turn.message_ids.length) {
    const what =
      turn.kind === "follow_up"
        ? "a reminder or follow-up"
        : isGreeting(turn)
          ? "the greeting"
          : "a message";
    return `${name} could not send ${what}. ${cause}${turn.retry_at ? " It will be tried again." : ""}`;
  }
  const next = turn.retry_at ? ", and will be answered as soon as the model is back" : "";
  const fate = isRefused(turn) ? "will not be answered" : `is kept${next}`;
  return `${name} could not answer. ${cause} ${isInRoom ? "The" : "Your"} message ${fate}.`;
}
