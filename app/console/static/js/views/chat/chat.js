import { CONVERSATION, chatPath, post, put } from "../../api.js";
import { avatar, button, h, reporting } from "../../dom.js";
import { storageChanges } from "../../erasure.js";
import { deliveries, pendingFor, withdraw } from "../../outbox.js";
import { loadChat, personas } from "../../personas.js";
import { listen } from "../../stream.js";
import { USERS_ZONE, now } from "../../time.js";
import { openYourName } from "../persona/profile.js";
import { openActions } from "./actions.js";
import { awayBanner, minorBanner } from "./banners.js";
import { composer } from "./composer.js";
import { History } from "./history.js";
import { messageLine, noticeLine, pendingLine } from "./lines.js";
import { Replying, isRunning } from "./replying.js";
import { Thread } from "./thread.js";
import { openTrace } from "./trace.js";

// After these, the chat's turn, availability or settings may be different.
const CHANGES_THE_CHAT =
  /^(typing|turn\.|message\.(received|read)|availability\.|schedule\.|persona\.updated)/;

export function chatView(persona, signal) {
  const path = chatPath(persona.id);
  const history = new History(persona, draw);
  const thread = new Thread();
  const earlier = button("Earlier messages", () => history.loadEarlier(), ".quiet");
  const hello = greeting(persona);
  const replying = new Replying(persona, history, signal);
  const banners = [minorBanner(persona, signal), replying.banner, awayBanner(persona, signal)];
  const findMessage = (id) => history.find(id);
  const input = composer(persona, { findMessage, onSend: () => (scroller.scrollTop = 0) }, signal);
  const lines = h(".lines.view", earlier, hello, thread.element, replying.typing);
  const scroller = h(
    ".scroller",
    { tabindex: 0, role: "region", "aria-label": "Conversation" },
    lines,
  );
  let markedRead = null;

  async function load() {
    const [conversation, turns] = await Promise.all([
      loadChat(persona.id),
      replying.load(),
      history.reload(),
    ]);
    for (const turn of turns)
      if (turn.status === "completed" || isRunning(turn))
        turn.message_ids.forEach((id) => history.read.add(id));
    draw();
    return { conversation, isNew: !turns.length && !history.messages.size };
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
    input.draw();
    replying.draw();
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
      quoted: quotedId ? history.find(quotedId) : undefined,
      isRead: isAnswered || history.read.has(id),
    };
    const build = (before) =>
      messageLine(persona, message, before, {
        ...state,
        onMore: () =>
          openActions(persona, message, {
            isLatestReply: isLatestReply(),
            onReply: () => input.quote(id),
          }),
        onExplain: () => openTrace(persona, turnId),
        onReveal: () => state.quoted && thread.reveal(keyOf(state.quoted)),
      });
    return { key: keyOf(message), at: message.sent_at, state, build };
  }

  function pendingItems(entry) {
    const onEdit = () => (input.takeBack(entry), withdraw(entry, { keepFiles: true }));
    const build = (before) =>
      pendingLine(entry, before, { onEdit, onDiscard: () => withdraw(entry) });
    const key = keyOf(entry);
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
    const { type, persona_id, conversation_id } = event;
    if (type === "stream.ready" || type === "stream.reset") return load().catch(console.debug);
    if (persona_id !== persona.id || (conversation_id ?? CONVERSATION) !== CONVERSATION) return;
    history.hear(event);
    replying.hear(event);
    if (CHANGES_THE_CHAT.test(type)) loadChat(persona.id).catch(console.debug);
    if (type === "conversation.erased") load().catch(console.debug);
  }

  const onSent = ({ detail }) => detail.persona.id === persona.id && history.add(detail.message);
  deliveries.addEventListener("sent", onSent, { signal });
  storageChanges.addEventListener("change", draw, { signal });
  document.addEventListener("visibilitychange", draw, { signal });
  listen(onEvent, signal);
  draw();
  reporting(open)();
  const dock = h(".dock.stack", banners, input.element);
  return h(".view", scroller, dock);
}

// A message keeps the line that it had while it was on its way.
const keyOf = ({ id, external_id }) => (external_id ? `sent as ${external_id}` : id);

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
    button("Give your name", () => openYourName(persona)),
  );
}
