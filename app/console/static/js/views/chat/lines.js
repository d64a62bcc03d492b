// How a message, one that is still on its way, and a notice each look.

import { download } from "../../server/api.js";
import { avatar, button, h, hueOf, icon, iconButton, reporting } from "../../page/dom.js";
import { readFile } from "../../kept/files.js";
import { splitAtMentions } from "../../words/mentions.js";
import { clock } from "../../words/time.js";

const NAMES = { image: "Photo", audio: "Voice note" };
const SOURCES = { generated: "AI-made", album: "Chosen by an AI" };

export const gist = ({ text, attachments }) => text || NAMES[attachments[0]?.kind];
export const nameOf = ({ id, name }) => name ?? id;

// `before` is the line that it replaces, if there is one. With no `onMore`, it can only be read.
// In a room, `face` is its author, `startsRun` says to show who that is, and `mentioned` has names.
export function messageLine(
  { path, personaName, userName },
  message,
  before,
  {
    isOwn = message.role === "user",
    face,
    startsRun,
    mentioned,
    quoted,
    isRead,
    onMore,
    onExplain,
    onReveal,
  },
) {
  const isUsers = message.role === "user";
  const file = (id) => id && (() => download(`${path}/attachments/${id}`));
  const explains =
    !isUsers && message.turn_id ? asButton("Why this reply?", reporting(onExplain)) : {};
  // A player inside a button could not be worked, so there the words below it are the button.
  const hasPlayer = message.attachments.some(({ kind }) => kind === "audio");
  const source = SOURCES[message.attachments[0]?.source];
  const bubble = h(
    `.bubble${isOwn ? ".user" : ""}`,
    hasPlayer ? {} : explains,
    startsRun
      ? h("bdi.author.clipped", { "--hue": hueOf(face.id) }, face.display_name)
      : h("span.unseen", `${face?.display_name ?? (isUsers ? userName : personaName)}: `),
    message.reply_to && quote(quoted, onReveal),
    message.attachments.map((one, place) =>
      attachment(one, file(one.id), mediaOf(before, place), hasPlayer ? explains : {}),
    ),
    message.text && h("span.prose", { dir: "auto" }, withMentions(message.text, mentioned)),
    h(
      "span.meta.bar",
      source && `${source} · `,
      message.edited_at && "edited ",
      clock(message.sent_at),
      isOwn && (isRead ? mark("read", "Read") : mark("sent", "Sent")),
    ),
  );
  const reactions = message.reactions.map(({ by, emoji, author }) => {
    const label = `${author ? nameOf(author) : by === "user" ? userName : personaName} reacted with ${emoji}`;
    return h("span", { role: "img", "aria-label": label, title: label }, emoji);
  });
  return h(
    `.line.bar${isOwn ? ".user" : ""}${startsRun ? ".first" : ""}`,
    face && !isOwn && (startsRun ? avatar(face) : h("span.gutter")),
    h(".said", bubble, reactions.length > 0 && h(".reactions", reactions)),
    onMore && iconButton("more", "Message actions", onMore, ".quiet.more"),
  );
}

export function pendingLine(entry, before, { onEdit, onDiscard }) {
  const bubble = h(
    ".bubble.user.pending",
    entry.files.map((file, place) =>
      attachment(file, () => readFile(file), mediaOf(before, place)),
    ),
    entry.text && h("span.prose", { dir: "auto" }, entry.text),
    h("span.meta.bar", mark("waiting", entry.refusal ? "Not sent" : "Sending")),
  );
  const trouble = entry.refusal
    ? [`Not sent. ${entry.refusal}`, button("Edit", onEdit), button("Discard", onDiscard)]
    : entry.isDelayed && "Not sent yet. It will go as soon as it can.";
  return h(".line.bar.user", h(".said", bubble, trouble && h("p.trouble.muted", trouble)));
}

export function noticeLine({ kind, text }) {
  const role = kind === "ai_disclosure" ? "note" : "alert";
  return h(`p.notice.prose.muted.${role}`, { role }, text);
}

// `read` gives the file, which needs the key and so cannot be linked to. A player that is `shown`
// already is moved here, and so plays on.
export function attachment({ kind, description, status }, read, shown, onCaption = {}) {
  const media = shown ?? (read && load(kind, read));
  if (media && kind === "image") media.alt = description ?? NAMES.image;
  const note = { describing: "Opening…", unreadable: "It could not be opened for the persona." };
  const caption = note[status] ?? ((kind === "audio" || !media) && description);
  return h(
    "figure",
    media || NAMES[kind],
    caption && h("figcaption", { dir: "auto", ...onCaption }, caption),
  );
}

function load(kind, read) {
  const media =
    kind === "image" ? h("img") : h("audio", { controls: true, "aria-label": NAMES.audio });
  read()
    .then((blob) => (media.src = URL.createObjectURL(blob)))
    .catch(console.debug);
  return media;
}

// Only what has loaded: a browser may be unable to open a file until the server has converted it.
function mediaOf(line, place) {
  const media = line?.querySelectorAll("figure")[place]?.firstElementChild;
  return media?.naturalWidth || media?.readyState ? media : undefined;
}

function quote(message, onReveal) {
  const onclick = (event) => (event.stopPropagation(), onReveal());
  const text = message === null ? "A deleted message" : message ? gist(message) : "…";
  return h(
    "blockquote.clipped",
    { dir: "auto", onclick },
    message?.author && h("b", h("bdi", nameOf(message.author)), ": "),
    text,
  );
}

function withMentions(text, names = []) {
  const style = (part, place) => (place % 2 ? h("b.mention", part) : part);
  return splitAtMentions(text, names).map(style);
}

function mark(name, label) {
  return h("span", { role: "img", "aria-label": label }, icon(name));
}

// Text inside a real button cannot be selected.
function asButton(title, action) {
  let timer;
  return {
    role: "button",
    tabindex: 0,
    title,
    onclick(event) {
      // The first click of two that select a word looks like any other.
      clearTimeout(timer);
      if (event.detail < 2) timer = setTimeout(() => getSelection().isCollapsed && action(), 300);
    },
    onkeydown: (event) => ["Enter", " "].includes(event.key) && (event.preventDefault(), action()),
  };
}
