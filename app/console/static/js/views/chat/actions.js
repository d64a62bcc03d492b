// What can be done with one message.

import { chatPath, patch, post, put, remove } from "../../api.js";
import { confirm, field, openDialog, openForm } from "../../dialogs.js";
import { button, h } from "../../dom.js";
import { gist } from "./lines.js";
import { openTrace } from "./trace.js";

const EMOJI = ["❤️", "😂", "👍", "😮", "😢", "🙏"];

export function openActions(persona, message, { isLatestReply, onReply }) {
  const chat = chatPath(persona.id);
  const path = `${chat}/messages/${message.id}`;
  const own = message.reactions.find(({ by }) => by === "user")?.emoji;
  const action = (label, run, style) => button(label, () => (dialog.close(), run()), style);

  const reactions = EMOJI.map((emoji) => {
    const toggle = () =>
      emoji === own ? remove(`${path}/reaction`) : put(`${path}/reaction`, { emoji });
    return Object.assign(action(emoji, toggle, ".round"), { ariaPressed: String(emoji === own) });
  });
  const edit = () =>
    openForm({
      title: "Edit message",
      verb: "Save",
      fields: field("Text", h("textarea", { name: "text", rows: 4, dir: "auto" }, message.text)),
      submit: (body) => patch(path, body),
    });
  const regenerate = () =>
    openForm({
      title: "Regenerate this reply",
      verb: "Regenerate",
      fields: field(
        "Hint",
        h("input", { name: "hint", placeholder: "Optional: shorter, warmer…" }),
      ),
      submit: ({ hint }) =>
        post(`${chat}/turns/${message.turn_id}/regenerate`, { hint: hint || null }),
    });
  const erase = () =>
    confirm("Delete this message?", "What was learned from it goes too.", "Delete", () =>
      remove(path),
    );

  const dialog = openDialog(
    "Message actions",
    h(
      ".stack",
      {},
      h("p.muted.clipped", { dir: "auto" }, gist(message)),
      h(".row.emoji", { role: "group", "aria-label": "React" }, reactions),
      action("Reply", onReply),
      message.role === "user" && action("Edit", edit),
      isLatestReply && action("Regenerate", regenerate),
      message.turn_id && action("Why this reply?", () => openTrace(persona, message.turn_id)),
      action("Delete", erase, ".danger"),
    ),
    ".menu",
  );
}
