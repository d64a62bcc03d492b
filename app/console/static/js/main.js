// The shell: which page the address names.

import { linkTo, readAddress } from "./addresses.js";
import { ownChat } from "./chats.js";
import { button, fill, h, ignoreDoubleClicks, logo, reporting } from "./page/dom.js";
import { dropErased, noteErasure } from "./kept/erasure.js";
import {
  changes,
  loadChat,
  loadPersonas,
  loadUnread,
  noteEvent,
  personas,
  unread,
} from "./personas.js";
import { flushAll } from "./kept/outbox.js";
import { loadRooms, noteRoomEvent, rooms } from "./rooms.js";
import { follow, listen } from "./server/stream.js";
import { chatView } from "./views/chat/chat.js";
import { acceptDroppedCards, creationView, openCreate } from "./views/persona/create.js";
import { header, tabs, toPersonas } from "./views/header.js";
import { insightsPage } from "./views/insights/insights.js";
import { lifeView } from "./views/life/life.js";
import { memoryView } from "./views/memory/memory.js";
import { conversationPage } from "./views/people/conversation.js";
import { conversationsView, peoplePage } from "./views/people/finding.js";
import { personPage } from "./views/people/person.js";
import { openProfile } from "./views/persona/profile.js";
import { roomPage } from "./views/room/room.js";
import { nameAndStatus, sidebar } from "./views/sidebar.js";

const VIEWS = {
  chat: ["Chat", chatView],
  life: ["Life", lifeView],
  memory: ["Memory", (persona, signal) => memoryView(ownChat(persona), signal)],
  conversations: ["Users", conversationsView],
};
const [shell, main, connection] = ["shell", "main", "connection"].map((id) =>
  document.getElementById(id),
);
const drawSidebar = sidebar(document.getElementById("sidebar"));

let shown = { key: null, lifetime: new AbortController() };
let who = h("span");

// `build` takes what is `given`, and is called again when that or the `key` changes.
function pageAt({ isPeople, personId, personaId, conversationId, roomId, view, insights }) {
  if (insights) return { title: "Insights", build: insightsPage, given: [] };
  if (personId) return { title: personId, build: personPage, given: [personId] };
  if (isPeople) return { title: "People", build: peoplePage, given: [] };
  if (roomId) {
    const { title = roomId, created_at: key } = rooms.get(roomId) ?? {};
    return { title, build: roomPage, given: [roomId, view], key };
  }
  const persona = personas.get(personaId);
  const key = [persona?.space_name, persona?.status, persona?.display_name, persona?.timezone];
  if (conversationId) {
    const given = [personaId, conversationId, view];
    return { title: conversationId, build: conversationPage, given, key };
  }
  if (!persona) return { build: welcome, given: [], key: personas.size > 0 };
  const given = [personaId, Object.hasOwn(VIEWS, view) ? view : "chat"];
  return { title: persona.display_name, build: personaPage, given, key };
}

function draw() {
  const address = readAddress();
  const [persona, page] = [personas.get(address.personaId), pageAt(address)];
  drawSidebar(persona, address);
  shell.classList.toggle("has-page", Boolean(page.title));
  shell.classList.toggle("is-empty", !page.title && !personas.size);
  const waiting = [...unread.values()].reduce((sum, count) => sum + count, 0);
  document.title = `${waiting ? `(${waiting}) ` : ""}${page.title ? `${page.title} · ` : ""}Offhours`;

  const key = JSON.stringify([page.build.name, page.given, page.key]);
  if (key !== shown.key) {
    shown.lifetime.abort();
    shown = { key, lifetime: new AbortController() };
    const wasOnTabs = main.querySelector(".tabs:focus-within");
    const hadFocus = main.contains(document.activeElement);
    fill(main, page.build(...page.given, shown.lifetime.signal));
    if (hadFocus) main.querySelector(wasOnTabs ? ".tabs [aria-current]" : ".top h2")?.focus();
  }
  if (persona) fill(who, nameAndStatus(persona));
}

function personaPage(id, view, signal) {
  const persona = personas.get(id);
  who = h("button.who.bar.grow", {
    title: "Profile",
    onclick: () => openProfile(personas.get(id)),
  });
  const isReady = persona.status === "ready";
  return [
    header(toPersonas(), who, isReady && tabs(VIEWS, view, (name) => linkTo(id, name))),
    (isReady ? VIEWS[view][1] : creationView)(persona, signal),
  ];
}

function welcome() {
  return h(
    ".empty",
    logo(64),
    h("h2", personas.size ? "Choose someone to write to" : "Nobody lives here yet"),
    h(
      "p.muted",
      "Grow a persona from a few sentences, or drop a character card anywhere on this page.",
    ),
    button("Create a persona", openCreate, ".primary"),
  );
}

// The activity can change while the mode does not, and no event says so.
async function refresh() {
  await loadPersonas();
  if (!location.hash && personas.size) location.replace(linkTo(personas.keys().next().value));
  const { personaId } = readAddress();
  if (personas.has(personaId)) await loadChat(personaId);
}

async function catchUp() {
  await loadRooms().catch(console.debug);
  await refresh();
  await dropErased().catch(console.debug);
  flushAll();
  await loadUnread();
}

addEventListener("hashchange", draw);
changes.addEventListener("change", draw);
acceptDroppedCards(shell);
ignoreDoubleClicks();
listen(noteEvent);
listen(noteRoomEvent);
listen(noteErasure);
listen(({ type }) => {
  if (!type.startsWith("stream.")) return;
  connection.hidden = type !== "stream.lost";
  if (connection.hidden) reporting(catchUp)();
});
setInterval(() => connection.hidden && !document.hidden && refresh().catch(console.debug), 60_000);
follow();
