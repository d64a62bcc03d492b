// The message box. Its draft, with any files and the quote, outlives the page and is the same in
// every tab.

import { fill, h, icon, iconButton, reporting } from "../../page/dom.js";
import { origin, storageChanges } from "../../kept/erasure.js";
import { dropFile, keepFile, readFile } from "../../kept/files.js";
import { enqueue } from "../../kept/outbox.js";
import { chooseFile } from "../persona/create.js";
import { attachment, gist } from "./lines.js";
import { recordButton } from "./recorder.js";

const BLANK = { text: "", files: [], reply_to: null };
const TYPING_MS = 1000;
const LARGEST_FILE = 25 * 2 ** 20;

// `destination` is the outbox's, and `chooser` stands beside the box. In a room, `author` gives
// who is writing, and `complete` gives a text's other fields, or null if it is not to be sent.
export function composer(destination, options, signal) {
  const { chooser, findMessage, onSend, onTyping, author, complete } = options;
  const draftKey = `offhours.draft.${destination.space_name}`;
  const attach = reporting(async (blob) => {
    if (blob.size > LARGEST_FILE) throw new Error("That file is too large: 25 MB at most.");
    const file = await keepFile(blob);
    change({ files: [...draft.files, file] });
  });
  const input = h("textarea", {
    rows: 1,
    "aria-label": "Message",
    placeholder: "Message",
    dir: "auto",
    onkeydown,
    oninput,
    onpaste: (event) => [...event.clipboardData.files].forEach(attach),
  });
  const quoted = h("blockquote.clipped.grow", { dir: "auto" });
  const cancelQuote = iconButton("close", "Cancel the reply", () => change({ reply_to: null }));
  const quoteRow = h(".bar", quoted, cancelQuote);
  const extras = h(".extras");
  let fileRows = new Map();
  const form = h(
    "form.composer.row",
    { onsubmit: reporting(onsubmit), ondrop },
    extras,
    input,
    chooser,
    iconButton("photo", "Attach a photo or recording", () =>
      chooseFile("image/*,audio/*,.heic", attach),
    ),
    recordButton(attach, signal),
    h("button.button.round.primary", { "aria-label": "Send" }, icon("send")),
  );
  let draft;
  let typingTimer = null;
  restore();
  storageChanges.addEventListener("change", restore, { signal });
  if (matchMedia("(hover: hover)").matches) requestAnimationFrame(() => input.focus());

  function restore() {
    draft = JSON.parse(localStorage.getItem(draftKey)) ?? BLANK;
    draw();
  }

  function change(parts) {
    draft = { ...draft, ...parts, ...author?.(), ...origin(destination) };
    const isBlank = !draft.text && !draft.files.length && !draft.reply_to;
    if (isBlank) localStorage.removeItem(draftKey);
    else localStorage.setItem(draftKey, JSON.stringify(draft));
    draw();
  }

  // A file keeps its row, so that a recording plays on.
  function draw() {
    if (input.value !== draft.text) input.value = draft.text;
    const message = draft.reply_to && findMessage(draft.reply_to);
    quoted.textContent = message ? gist(message) : "…";
    const rowOf = (file) => [file.key, fileRows.get(file.key) ?? fileRow(file)];
    fileRows = new Map(draft.files.map(rowOf));
    const rows = [...(message === null ? [] : [quoteRow]), ...fileRows.values()];
    const isDrawn = rows.length === extras.children.length && rows.every((row) => row.parentNode);
    if (!isDrawn) fill(extras, rows);
  }

  function fileRow(file) {
    function drop() {
      change({ files: draft.files.filter(({ key }) => key !== file.key) });
      dropFile(file);
    }
    const preview = attachment(file, () => readFile(file));
    return h(".bar", preview, iconButton("close", "Remove the file", drop));
  }

  function oninput() {
    change({ text: input.value });
    // A little late, so that a message that is sent at once does not hold up its own reply.
    typingTimer ??= setTimeout(() => {
      typingTimer = null;
      if (input.value) onTyping?.();
    }, TYPING_MS);
  }

  function onkeydown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  }

  function ondrop(event) {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault(); // Which tells the page that this is no character card.
    [...event.dataTransfer.files].forEach(attach);
  }

  async function onsubmit(event) {
    event.preventDefault();
    const text = input.value.trim();
    if (!text && !draft.files.length) return;
    const more = complete ? await complete(text) : {};
    if (!more) return;
    const reply_to = quoteRow.parentNode && draft.reply_to;
    enqueue(destination, { text, files: draft.files, reply_to, ...more });
    change(BLANK);
    onSend();
  }

  function quote(id) {
    change({ reply_to: id });
    input.focus();
  }

  function takeBack({ text, files }) {
    const together = [text, draft.text].filter(Boolean).join("\n");
    change({ text: together, files: [...files, ...draft.files] });
    input.focus();
  }
  return { element: form, box: input, draw, quote, takeBack };
}
