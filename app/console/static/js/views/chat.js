import { CONVERSATION, chatPath, get, personaPath, post, put } from "../api.js";
import { avatar, button, fill, h, icon, reporting } from "../dom.js";
import { changes, loadChat, presence } from "../personas.js";
import { describePresence, isAsleep } from "../presence.js";
import { listen } from "../stream.js";
import { HOUR, later, now } from "../time.js";
import { composer } from "./composer.js";
import { Thread } from "./thread.js";
import { openTrace } from "./trace.js";

const TYPING_GRACE_MS = 1500;

export function chatView(persona, signal) {
  const path = chatPath(persona.id);
  const name = persona.display_name;
  const thread = new Thread(name, reporting((turnId) => openTrace(persona, turnId)));
  const earlier = button("Earlier messages", () => loadPage(cursor), ".quiet");
  const greeting = h(".empty", { hidden: true }, avatar(persona, null, ".large"), h("h2", {}, `Say hello to ${name}`), h("p.muted", {}, "Replies come at human speed. Click one to see why it was written."));
  const typing = h(".bubble.typing", { hidden: true, role: "img", "aria-label": `${name} is typing` }, h("i"), h("i"), h("i"));
  const scroller = h(".scroller", { tabindex: 0, role: "region", "aria-label": "Conversation" }, earlier, greeting, thread.element, typing);
  const failure = h("p.banner.problem", { role: "alert", hidden: true });
  const awayText = h("span.grow", { role: "status" });
  const wake = button("", wakeUp);
  const away = h(".banner.away", { hidden: true }, icon("moon"), awayText, wake);
  const input = composer(persona, { send, setPace: (pace) => put(path, { pace }) });
  let cursor, typingTimer;
  let isDeferred = false;
  earlier.hidden = true;

  async function load() {
    const [conversation, turns] = await Promise.all([loadChat(persona.id), get(`${path}/turns`, { limit: 1 }), loadPage()]);
    const turn = conversation.active_turn;
    const isRunning = ["planning", "delivering"].includes(turn?.status);
    input.showPace(conversation.settings.pace);
    isDeferred = turn?.status === "deferred";
    if (isRunning) thread.markRead(turn.message_ids);
    if (isRunning) showTyping(later(10_000));
    showFailure(turns.items[0]);
    showAway();
  }

  async function loadPage(from) {
    const page = await get(`${path}/messages`, { order: "desc", limit: 50, cursor: from });
    const heightBelow = scroller.scrollHeight - scroller.scrollTop;
    change(() => {
      for (const message of page.items.toReversed()) thread.addMessage(message);
      for (const notice of page.notices) thread.addNotice(notice);
      thread.markAnsweredRead();
    });
    if (from) scroller.scrollTop = scroller.scrollHeight - heightBelow;
    if (from || cursor === undefined) cursor = page.next_cursor;
    earlier.hidden = !cursor;
  }

  async function send(message) {
    const result = await post(`${path}/messages`, message);
    change(() => thread.addMessage(result.message, true));
    scroller.scrollTop = scroller.scrollHeight;
  }

  async function wakeUp() {
    await post(`${personaPath(persona.id)}/availability/overrides`, { mode: "online", end_at: later(HOUR) });
    await loadChat(persona.id);
  }

  // Stay at the bottom, unless the reader has scrolled up.
  function change(update) {
    const wasAtBottom = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
    update();
    greeting.hidden = !thread.isEmpty;
    if (wasAtBottom) scroller.scrollTop = scroller.scrollHeight;
  }

  function showTyping(until) {
    clearTimeout(typingTimer);
    change(() => (typing.hidden = !until));
    if (until) typingTimer = setTimeout(showTyping, new Date(until) - now() + TYPING_GRACE_MS);
  }

  function showFailure(turn) {
    change(() => (failure.hidden = turn?.status !== "failed"));
    failure.textContent = `${name} could not answer. ${turn?.reason} Your message is kept, and will be answered with your next one.`;
  }

  function showAway() {
    const snapshot = presence.get(persona.id);
    const mode = snapshot?.current.mode ?? "online";
    const isAway = mode === "offline" || (mode !== "online" && isDeferred);
    change(() => (away.hidden = !isAway));
    if (!isAway) return;
    const text = `${name} is ${describePresence(snapshot)}.${isDeferred ? " Your message is waiting." : ""}`;
    if (awayText.textContent !== text) awayText.textContent = text;
    wake.textContent = isAsleep(snapshot.current) ? "Wake for an hour" : "Free up for an hour";
  }

  function onEvent({ type, data, at, persona_id, conversation_id }) {
    if (type.startsWith("stream.")) return reporting(load)();
    if (persona_id !== persona.id || (conversation_id ?? CONVERSATION) !== CONVERSATION) return;
    if (type === "availability.changed") reporting(loadChat)(persona.id);
    if (type === "message.received" || type === "message.sent") change(() => thread.addMessage(data, true));
    if (type === "message.received" || type === "turn.failed") showFailure(data);
    if (type === "message.read") thread.markRead(data.message_ids);
    if (type === "notice") change(() => thread.addNotice({ at, ...data }));
    if (type === "typing") showTyping(data.until);
    if (type === "message.sent" || type.startsWith("turn.")) showTyping(null);
    if (type === "message.read" || type.startsWith("turn.")) {
      isDeferred = type === "turn.deferred";
      showAway();
    }
  }

  listen(onEvent, signal);
  changes.addEventListener("change", showAway, { signal });
  reporting(load)();
  return fill(h(".view"), scroller, h(".dock", {}, failure, away, input.element));
}
