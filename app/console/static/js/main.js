// The shell: which persona and which view the address names.

import { button, fill, h, icon, ignoreDoubleClicks, logo, reporting } from "./dom.js";
import { dropErased, noteErasure } from "./erasure.js";
import {
  changes,
  linkTo,
  loadChat,
  loadPersonas,
  loadUnread,
  noteEvent,
  personas,
  unread,
} from "./personas.js";
import { flushAll } from "./outbox.js";
import { follow, listen } from "./stream.js";
import { chatView } from "./views/chat/chat.js";
import { acceptDroppedCards, creationView, openCreate } from "./views/persona/create.js";
import { lifeView } from "./views/life/life.js";
import { memoryView } from "./views/memory/memory.js";
import { openProfile } from "./views/persona/profile.js";
import { nameAndStatus, sidebar } from "./views/sidebar.js";

const VIEWS = {
  chat: ["Chat", chatView],
  life: ["Life", lifeView],
  memory: ["Memory", memoryView],
};
const [shell, main, connection] = ["shell", "main", "connection"].map((id) =>
  document.getElementById(id),
);
const drawSidebar = sidebar(document.getElementById("sidebar"));

let shown = { key: null, lifetime: new AbortController() };
let who = h("span");

function route() {
  const [, id = "", view] = location.hash.split("/");
  const persona = [...personas.values()].find((one) => encodeURIComponent(one.id) === id);
  return { persona, view: Object.hasOwn(VIEWS, view) ? view : "chat" };
}

function draw() {
  const { persona, view } = route();
  drawSidebar(persona);
  shell.classList.toggle("has-persona", Boolean(persona));
  shell.classList.toggle("is-empty", !personas.size);
  const waiting = [...unread.values()].reduce((sum, count) => sum + count, 0);
  document.title = `${waiting ? `(${waiting}) ` : ""}${persona ? `${persona.display_name} · ` : ""}Offhours`;

  const key = persona
    ? `${persona.space_name} ${persona.status} ${view} ${persona.display_name} ${persona.timezone}`
    : `none ${personas.size > 0}`;
  if (key !== shown.key) {
    shown.lifetime.abort();
    shown = { key, lifetime: new AbortController() };
    const wasOnTabs = main.querySelector(".tabs:focus-within");
    fill(main, persona ? personaPage(persona, view, shown.lifetime.signal) : welcome());
    if (wasOnTabs) main.querySelector(".tabs [aria-current]")?.focus();
  }
  if (persona) fill(who, nameAndStatus(persona));
}

function personaPage(persona, view, signal) {
  who = h("button.who.bar.grow", {
    title: "Profile",
    onclick: () => openProfile(personas.get(persona.id)),
  });
  const tabs = Object.entries(VIEWS).map(([name, [label]]) =>
    h("a", { href: linkTo(persona.id, name), "aria-current": name === view && "page" }, label),
  );
  const back = h(
    "a.button.round.quiet.back",
    { href: "#/", "aria-label": "All personas" },
    icon("back"),
  );
  const isReady = persona.status === "ready";
  return [
    h("header.top.bar", back, who, isReady && h("nav.tabs", { "aria-label": "Views" }, tabs)),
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
  const { persona } = route();
  if (persona) await loadChat(persona.id);
}

async function catchUp() {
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
listen(noteErasure);
listen(({ type }) => {
  if (!type.startsWith("stream.")) return;
  connection.hidden = type !== "stream.lost";
  if (connection.hidden) reporting(catchUp)();
});
setInterval(() => connection.hidden && !document.hidden && refresh().catch(console.debug), 60_000);
follow();
