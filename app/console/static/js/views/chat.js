import { CONVERSATION, chatPath, get, post, put } from "../api.js";
import { avatar, button, h, reporting } from "../dom.js";
import { loadChat } from "../personas.js";
import { listen } from "../stream.js";
import { later, now } from "../time.js";
import { awayBanner, failureBanner } from "./banners.js";
import { composer } from "./composer.js";
import { Thread } from "./thread.js";
import { openTrace } from "./trace.js";

const TYPING_GRACE_MS = 1500;

export function chatView(persona, signal) {
  const path = chatPath(persona.id);
  const explain = reporting((turnId) => openTrace(persona, turnId));
  const thread = new Thread(persona.display_name, explain);
  const earlier = button("Earlier messages", () => loadPage(cursor), ".quiet");
  const hello = greeting(persona);
  const typing = typingIndicator(persona);
  const failure = failureBanner(persona);
  const away = awayBanner(persona, signal);
  const input = composer(persona, { send, setPace: (pace) => put(path, { pace }) });
  const lines = h(".lines", {}, earlier, hello, thread.element, typing.element);
  const scroller = h(
    ".scroller",
    { tabindex: 0, role: "region", "aria-label": "Conversation" },
    lines,
  );
  let cursor;
  earlier.hidden = true;

  async function load() {
    const [conversation, turns] = await Promise.all([
      loadChat(persona.id),
      get(`${path}/turns`, { limit: 1 }),
      loadPage(),
    ]);
    const turn = conversation.active_turn;
    if (["planning", "delivering"].includes(turn?.status)) {
      thread.markRead(turn.message_ids);
      typing.showUntil(later(10_000));
    }
    input.showPace(conversation.settings.pace);
    failure.show(turns.items[0]);
    away.setDeferred(turn?.status === "deferred");
  }

  async function loadPage(from) {
    const page = await get(`${path}/messages`, { order: "desc", limit: 50, cursor: from });
    for (const message of page.items.toReversed()) thread.addMessage(message);
    for (const notice of page.notices) thread.addNotice(notice);
    thread.markAnsweredRead();
    if (from || cursor === undefined) cursor = page.next_cursor;
    earlier.hidden = !cursor;
    hello.hidden = !thread.isEmpty;
  }

  async function send(message) {
    const result = await post(`${path}/messages`, message);
    arrive(result.message);
    scroller.scrollTop = 0;
  }

  function arrive(message) {
    thread.addMessage(message, true);
    hello.hidden = true;
  }

  function onEvent({ type, data, at, persona_id, conversation_id }) {
    if (type.startsWith("stream.")) return reporting(load)();
    if (persona_id !== persona.id || (conversation_id ?? CONVERSATION) !== CONVERSATION) return;
    const isOfTurn = type.startsWith("turn.");
    if (type === "availability.changed") reporting(loadChat)(persona.id);
    if (type === "message.received" || type === "message.sent") arrive(data);
    if (["message.received", "message.sent", "turn.failed"].includes(type)) failure.show(data);
    if (type === "message.read") thread.markRead(data.message_ids);
    if (type === "notice") thread.addNotice({ at, ...data });
    if (type === "typing") typing.showUntil(data.until);
    if (type === "message.sent" || isOfTurn) typing.showUntil(null);
    if (type === "message.read" || isOfTurn) away.setDeferred(type === "turn.deferred");
  }

  listen(onEvent, signal);
  reporting(load)();
  return h(".view", {}, scroller, h(".dock", {}, failure.element, away.element, input.element));
}

function greeting(persona) {
  return h(
    ".empty",
    { hidden: true },
    avatar(persona, null, ".large"),
    h("h2", {}, `Say hello to ${persona.display_name}`),
    h("p.muted", {}, "Replies come at human speed. Click one to see why it was written."),
  );
}

function typingIndicator({ display_name: name }) {
  const attributes = { hidden: true, role: "img", "aria-label": `${name} is typing` };
  const element = h(".bubble.typing", attributes, h("i"), h("i"), h("i"));
  let timer;

  function showUntil(until) {
    clearTimeout(timer);
    element.hidden = !until;
    if (until) timer = setTimeout(showUntil, new Date(until) - now() + TYPING_GRACE_MS);
  }
  return { element, showUntil };
}
