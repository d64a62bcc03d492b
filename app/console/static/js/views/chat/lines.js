// How a message, one that is still on its way, and a notice each look.

import { chatPath, get, send } from "../../api.js";
import { button, h, icon, iconButton, reporting } from "../../dom.js";
import { readFile } from "../../files.js";
import { clock } from "../../time.js";

const NAMES = { image: "Photo", audio: "Voice note" };

export const gist = ({ text, attachments }) => text || NAMES[attachments[0]?.kind];

export function messageLine(persona, message, { quoted, isRead, onMore, onExplain, onReveal }) {
  const [path, isUsers] = [chatPath(persona.id), message.role === "user"];
  const file = async (id) => (await send("GET", `${path}/attachments/${id}`)).blob();
  const canExplain = !isUsers && message.turn_id;
  const bubble = h(
    `.bubble${isUsers ? ".user" : ""}`,
    canExplain ? asButton("Why this reply?", reporting(onExplain)) : {},
    h("span.unseen", `${isUsers ? "You" : persona.display_name}: `),
    message.reply_to && quote(quoted ?? get(`${path}/messages/${message.reply_to}`), onReveal),
    message.attachments.map((one) => attachment(one, one.id && file(one.id))),
    message.text && h("span.prose", { dir: "auto" }, message.text),
    h(
      "span.meta.bar",
      message.edited_at && "edited ",
      clock(message.sent_at),
      isUsers && (isRead ? mark("read", "Read") : mark("sent", "Sent")),
    ),
  );
  const reactions = message.reactions.map(({ by, emoji }) => {
    const label = `${by === "user" ? "You" : persona.display_name} reacted with ${emoji}`;
    return h("span", { role: "img", "aria-label": label, title: label }, emoji);
  });
  return h(
    `.line.bar${isUsers ? ".user" : ""}`,
    h(".said", bubble, reactions.length > 0 && h(".reactions", reactions)),
    iconButton("more", "Message actions", onMore, ".quiet.more"),
  );
}

export function pendingLine(entry, { onEdit, onDiscard }) {
  const bubble = h(
    ".bubble.user.pending",
    entry.files.map((file) => attachment(file, readFile(file))),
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

// `content` is a promise of the file, which needs the key and so cannot be linked to.
export function attachment({ kind, description, status }, content) {
  const media =
    content &&
    (kind === "image"
      ? h("img", { alt: description ?? NAMES.image })
      : h("audio", { controls: true, "aria-label": NAMES.audio }));
  content?.then((blob) => (media.src = URL.createObjectURL(blob))).catch(console.debug);
  const note = { describing: "Opening…", unreadable: "It could not be opened for the persona." };
  const caption = note[status] ?? ((kind === "audio" || !media) && description);
  return h("figure", media || NAMES[kind], caption && h("figcaption", { dir: "auto" }, caption));
}

function quote(message, onReveal) {
  const onclick = (event) => (event.stopPropagation(), onReveal());
  const element = h("blockquote.clipped", { dir: "auto", onclick }, "…");
  Promise.resolve(message)
    .then(gist, () => "A deleted message")
    .then((text) => (element.textContent = text));
  return element;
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
