// What stands above the composer: that the persona is away, and that the user is a minor.

import { chatPath, personPath, personaPath, post, put } from "../../server/api.js";
import { button, h, icon } from "../../page/dom.js";
import { changes, chats, loadChat } from "../../personas.js";
import { describePresence, isAsleep, yourTime } from "../../words/presence.js";
import { HOUR, later } from "../../words/time.js";

export function minorBanner({ id, display_name: name }, signal) {
  const text = `You are marked as under 18, so ${name} does not write first or set reminders.`;
  async function clear() {
    const { person_id: personId } = chats.get(id).settings;
    if (personId) await put(personPath(personId), { minor: false });
    await put(chatPath(id), { minor: false });
    await loadChat(id);
  }
  const content = [h("span.grow", { role: "status" }, text), button("I am an adult", clear)];
  const element = h(".banner.bar.minor", { hidden: true }, content);
  const draw = () => (element.hidden = !chats.get(id)?.settings.minor);
  changes.addEventListener("change", draw, { signal });
  draw();
  return element;
}

// In a room it is shown only while a message waits for her, since someone is nearly always away.
export function awayBanner(seat, signal) {
  const { id, display_name: name, timezone } = seat.persona;
  const status = h("span.grow", { role: "status" });
  const wake = button("", wakeUp);
  const element = h(".banner.bar.away", { hidden: true }, icon("moon"), status, wake);

  async function wakeUp() {
    await post(`${personaPath(id)}/availability/overrides`, {
      mode: "online",
      end_at: later(HOUR),
    });
    await seat.refresh();
  }

  function draw() {
    const [snapshot, turn] = [seat.availability(), seat.activeTurn()];
    const mode = snapshot?.current.mode ?? "online";
    const waiting = turn?.status === "deferred" ? turn : null;
    wake.hidden = /budget of tokens/.test(waiting?.reason);
    const isAway = waiting ? mode !== "online" : mode === "offline" && !seat.isInRoom;
    element.hidden = !wake.hidden && !isAway;
    if (element.hidden) return;
    const text = wake.hidden ? overBudget(waiting) : away(snapshot, waiting);
    if (status.textContent !== text) status.textContent = text;
    wake.textContent = isAsleep(snapshot.current) ? "Wake for an hour" : "Free up for an hour";
  }

  const message = seat.isInRoom ? "The message" : "Your message";
  const answered = (turn) =>
    `${message} will be read about ${yourTime(turn.expected_at, timezone)}.`;
  const overBudget = (turn) => `This chat has used up its budget for today. ${answered(turn)}`;

  // A limit on the wait can bring the answer before she is back.
  function away(snapshot, turn) {
    const state = `${name} is ${describePresence(snapshot, timezone)}.`;
    if (!turn) return state;
    const isSooner = turn.expected_at && turn.expected_at !== snapshot.back_at;
    return `${state} ${isSooner ? answered(turn) : `${message} is waiting.`}`;
  }

  seat.changes.addEventListener("change", draw, { signal });
  draw();
  return element;
}
