import { post, put } from "../../server/api.js";
import { concerns, ownChat, ownSeat } from "../../chats.js";
import { avatar, button, h, reporting } from "../../page/dom.js";
import { storageChanges, theChat } from "../../kept/erasure.js";
import { deliveries, pendingFor } from "../../kept/outbox.js";
import { loadChat, personas } from "../../personas.js";
import { listen, mayHaveMissed } from "../../server/stream.js";
import { USERS_ZONE } from "../../words/time.js";
import { openYourName } from "../persona/profile.js";
import { openActions } from "./actions.js";
import { awayBanner, minorBanner } from "./banners.js";
import { composer } from "./composer.js";
import { paceChooser } from "./pace.js";
import { Replying, isRunning } from "./replying.js";
import { Transcript, pendingItems } from "./transcript.js";

// After these, the chat's turn, availability or settings may be different.
const CHANGES_THE_CHAT =
  /^(typing|turn\.|message\.(received|read)|availability\.|schedule\.|persona\.updated)/;

export function chatView(persona, signal) {
  const chat = ownChat(persona);
  const transcript = new Transcript(chat, { whenEmpty: greeting(persona), onChange: draw, onMore });
  const [{ path }, { history, element: scroller }] = [chat, transcript];
  const seat = ownSeat(persona);
  const replying = new Replying(seat, history, signal);
  const banners = [minorBanner(persona, signal), replying.banner, awayBanner(seat, signal)];
  const options = {
    chooser: paceChooser(persona, signal),
    findMessage: (id) => history.find(id),
    onSend: () => (scroller.scrollTop = 0),
    onTyping: () => post(`${path}/typing`).catch(console.debug),
  };
  const input = composer(persona, options, signal);
  transcript.lines.append(replying.typing);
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
    const greets = isNew && personas.get(persona.id)?.greeting && !pendingFor(persona).length;
    // Looking at an empty chat must not create it.
    if ((greets || !isNew) && conversation.settings.timezone !== USERS_ZONE)
      await put(path, { timezone: USERS_ZONE }).catch(console.debug);
    if (greets) await post(`${path}/turns`, { greeting: true });
  }

  function draw() {
    transcript.draw(pendingItems(pendingFor(persona), history, input.takeBack));
    input.draw();
    replying.draw();
    markRead();
  }

  function onMore(message) {
    const [latest, within] = [history.inOrder.at(-1), theChat(persona.id)];
    openActions(chat, message, { latest, within, onReply: () => input.quote(message.id) });
  }

  function markRead() {
    const last = history.inOrder.findLast(({ role }) => role === "persona");
    if (!last || last.id === markedRead || document.hidden || signal.aborted) return;
    markedRead = last.id;
    post(`${path}/read`, { up_to: last.id }).catch(() => (markedRead = null));
  }

  function onEvent(event) {
    const { type } = event;
    if (mayHaveMissed(event)) return load().catch(console.debug);
    if (!concerns(chat, event)) return;
    history.hear(event);
    replying.hear(event);
    if (CHANGES_THE_CHAT.test(type)) loadChat(persona.id).catch(console.debug);
    if (type === "conversation.erased") load().catch(console.debug);
  }

  const onSent = ({ detail }) => detail.space === persona.space_name && history.add(detail.message);
  deliveries.addEventListener("sent", onSent, { signal });
  storageChanges.addEventListener("change", draw, { signal });
  document.addEventListener("visibilitychange", draw, { signal });
  listen(onEvent, signal);
  draw();
  reporting(open)();
  const dock = h(".dock.stack", banners, input.element);
  return h(".view", scroller, dock);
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
