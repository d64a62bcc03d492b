import { CONVERSATION, chatPath, get, post, put } from "../../api.js";
import { avatar, button, h, reporting } from "../../dom.js";
import { outboxChanges, pendingFor, withdraw } from "../../outbox.js";
import { loadChat, personas } from "../../personas.js";
import { listen } from "../../stream.js";
import { USERS_ZONE, later, now } from "../../time.js";
import { openActions } from "./actions.js";
import { awayBanner, failureBanner, minorBanner } from "./banners.js";
import { composer } from "./composer.js";
import { History } from "./history.js";
import { gist, messageLine, noticeLine, pendingLine } from "./lines.js";
import { Thread } from "./thread.js";
import { openTrace } from "./trace.js";

const TYPING_GRACE_MS = 1500;

export function chatView(persona, signal) {
  const path = chatPath(persona.id);
  const history = new History(persona, draw);
  const thread = new Thread();
  const earlier = button("Earlier messages", () => history.loadEarlier(), ".quiet");
  const hello = greeting(persona);
  const typing = typingIndicator(persona);
  const failure = failureBanner(persona);
  const away = awayBanner(persona, signal);
  const minor = minorBanner(persona);
  const gistOf = (id) => history.messages.get(id) && gist(history.messages.get(id));
  const input = composer(persona, { gistOf, onSend: () => (scroller.scrollTop = 0) }, signal);
  const lines = h(".lines.view", earlier, hello, thread.element, typing.element);
  const scroller = h(
    ".scroller",
    { tabindex: 0, role: "region", "aria-label": "Conversation" },
    lines,
  );
  let markedRead = null;

  async function load() {
    const [conversation, turns] = await Promise.all([
      loadChat(persona.id),
      get(`${path}/turns`, { limit: 10 }),
      history.reload(),
    ]);
    const turn = conversation.active_turn;
    for (const { status, message_ids } of turns.items)
      if (status === "completed") message_ids.forEach((id) => history.read.add(id));
    if (["planning", "delivering"].includes(turn?.status)) {
      turn.message_ids.forEach((id) => history.read.add(id));
      typing.showUntil(later(10_000));
    }
    draw();
    minor.hidden = !conversation.settings.minor;
    input.showPace(conversation.settings.pace);
    failure.show(turns.items.find(({ status }) => status !== "scheduled"));
    away.setDeferred(turn?.status === "deferred");
    return { conversation, isNew: !turns.items.length && !history.messages.size };
  }

  async function open() {
    const { conversation, isNew } = await load();
    if (conversation.settings.timezone !== USERS_ZONE)
      await put(path, { timezone: USERS_ZONE }).catch(console.debug);
    if (isNew && personas.get(persona.id)?.greeting && !pendingFor(persona).length)
      await post(`${path}/turns`, { greeting: true });
  }

  function draw() {
    const messages = history.inOrder;
    // After a reload there are no "read" events to go by, but whatever was answered was read.
    const answered = messages.findLastIndex(
      ({ role, reactions }) => role === "persona" || reactions.some(({ by }) => by === "persona"),
    );
    const said = messages.map((message, place) => messageItem(message, place <= answered));
    const notices = [...history.notices].map(([key, notice]) => noticeItem(key, notice));
    const arrived = new Set(messages.map((message) => message.external_id));
    const pending = pendingFor(persona).filter((entry) => !arrived.has(entry.external_id));
    const past = [...said, ...notices].sort((a, b) => new Date(a.at) - new Date(b.at));
    thread.show([...past, ...pending.flatMap(pendingItems)]);
    earlier.hidden = !history.cursor;
    hello.hidden = !history.isLoaded || past.length + pending.length > 0;
    markRead();
  }

  function messageItem(message, isAnswered) {
    const { id, turn_id: turnId, reply_to: quotedId } = message;
    const isLatestReply = () => {
      const last = history.inOrder.at(-1);
      return message.role === "persona" && turnId && last.turn_id === turnId;
    };
    const state = {
      message,
      quoted: history.messages.get(quotedId),
      isRead: isAnswered || history.read.has(id),
    };
    const build = () =>
      messageLine(persona, message, {
        ...state,
        onMore: () =>
          openActions(persona, message, {
            isLatestReply: isLatestReply(),
            onReply: () => input.quote(id),
          }),
        onExplain: () => openTrace(persona, turnId),
        onReveal: () => thread.reveal(quotedId),
      });
    return { key: id, at: message.sent_at, state, build };
  }

  function pendingItems(entry) {
    const onEdit = () => (input.takeBack(entry), withdraw(entry, { keepFiles: true }));
    const build = () => pendingLine(entry, { onEdit, onDiscard: () => withdraw(entry) });
    const key = entry.external_id;
    return [
      { key, at: now(), state: [entry.refusal, entry.isDelayed], build },
      ...(entry.notices ?? []).map((notice) => noticeItem(`${key} ${notice.kind}`, notice)),
    ];
  }

  function markRead() {
    const last = history.inOrder.findLast(({ role }) => role === "persona");
    if (!last || last.id === markedRead || document.hidden || signal.aborted) return;
    markedRead = last.id;
    post(`${path}/read`, { up_to: last.id }).catch(() => (markedRead = null));
  }

  function onEvent(event) {
    const { type, data, persona_id, conversation_id } = event;
    if (type === "stream.ready" || type === "stream.reset") return load().catch(console.debug);
    if (persona_id !== persona.id || (conversation_id ?? CONVERSATION) !== CONVERSATION) return;
    const isOver = type.startsWith("turn.") || type === "conversation.erased";
    history.hear(event);
    if (type === "availability.changed") loadChat(persona.id).catch(console.debug);
    if (/^conversation\.(erased|flagged)$/.test(type)) load().catch(console.debug);
    if (/^(message\.(received|sent)|turn\.(failed|completed)|typing)$/.test(type))
      failure.show(data);
    if (type === "typing") typing.showUntil(data.until);
    if (type === "message.sent" || isOver) typing.showUntil(null);
    if (type === "message.read" || isOver) away.setDeferred(type === "turn.deferred");
  }

  const onSent = ({ detail }) => detail.persona.id === persona.id && history.add(detail.message);
  outboxChanges.addEventListener("sent", onSent, { signal });
  outboxChanges.addEventListener("change", draw, { signal });
  document.addEventListener("visibilitychange", draw, { signal });
  listen(onEvent, signal);
  draw();
  reporting(open)();
  const dock = h(".dock.stack", minor, failure.element, away.element, input.element);
  return h(".view", scroller, dock);
}

function noticeItem(key, notice) {
  return { key, at: notice.at, state: notice.text, build: () => noticeLine(notice) };
}

function greeting(persona) {
  return h(
    ".empty",
    { hidden: true },
    avatar(persona, null, ".large"),
    h("h2", `Say hello to ${persona.display_name}`),
    h("p.muted", "Replies come at human speed. Click one to see why it was written."),
  );
}

function typingIndicator({ display_name: name }) {
  const attributes = { hidden: true, role: "img", "aria-label": `${name} is typing` };
  const dots = [0, 1, 2].map((place) => h("i", { "--place": place }));
  const element = h(".bubble.typing.bar", attributes, dots);
  let timer;

  function showUntil(until) {
    clearTimeout(timer);
    element.hidden = !until;
    if (until) timer = setTimeout(showUntil, new Date(until) - now() + TYPING_GRACE_MS);
  }
  return { element, showUntil };
}
