// What can be done with one message.

import { patch, post, put, remove } from "../../server/api.js";
import {
  closingButton,
  confirm,
  input,
  openDialog,
  openForm,
  textarea,
} from "../../page/dialogs.js";
import { h } from "../../page/dom.js";
import { gist } from "./lines.js";
import { openTrace } from "./trace.js";

const EMOJI = ["❤️", "😂", "👍", "😮", "😢", "🙏"];

// `within` names the chat for a dialog's `shows`. In a room, `personId` is who acts, or null.
export function openActions(chat, message, { latest, within, personId, onReply }) {
  const path = `${chat.path}/messages/${message.id}`;
  const isTheirs = (role, author) => role === "user" && author?.id === personId;
  const own = message.reactions.find(({ by, author }) => isTheirs(by, author))?.emoji;
  const isLatestReply =
    message.role === "persona" && message.turn_id && message.turn_id === latest.turn_id;
  const [shows, who] = [[message.id, within], { person_id: personId }];

  const reactions = EMOJI.map((emoji) => {
    const toggle = () =>
      emoji === own ? remove(`${path}/reaction`, who) : put(`${path}/reaction`, { ...who, emoji });
    const ariaPressed = String(emoji === own);
    return Object.assign(closingButton(emoji, toggle, ".round"), { ariaPressed });
  });
  const edit = () =>
    openForm({
      title: "Edit message",
      verb: "Save",
      shows,
      fields: textarea("Text", "text", { rows: 4, dir: "auto" }, message.text),
      submit: (body) => patch(path, body),
    });
  const regenerate = () =>
    openForm({
      title: "Regenerate this reply",
      verb: "Regenerate",
      shows,
      fields: input("Hint", "hint", { placeholder: "Optional: shorter, warmer…" }),
      submit: ({ hint }) =>
        post(`${chat.path}/turns/${message.turn_id}/regenerate`, { hint: hint || null }),
    });
  const erase = () =>
    confirm(
      "Delete this message?",
      "What was learned from it goes too.",
      "Delete",
      () => remove(path),
      shows,
    );

  openDialog(
    "Message actions",
    h(
      ".stack",
      h("p.muted.clipped", { dir: "auto" }, gist(message)),
      personId !== null && h(".row.emoji", { role: "group", "aria-label": "React" }, reactions),
      closingButton("Reply", onReply),
      isTheirs(message.role, message.author) && closingButton("Edit", edit),
      isLatestReply && closingButton("Regenerate", regenerate),
      message.turn_id && closingButton("Why this reply?", () => openTrace(chat, message.turn_id)),
      closingButton("Delete", erase, ".danger"),
    ),
    { style: ".menu", shows },
  );
}
