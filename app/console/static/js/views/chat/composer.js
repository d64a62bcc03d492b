// The message box. Its draft, with any files and the quote, outlives the page.

import { chatPath, post, put } from "../../api.js";
import { options } from "../../dialogs.js";
import { fill, h, icon, iconButton, reporting } from "../../dom.js";
import { dropFile, keepFile, readFile } from "../../files.js";
import { enqueue } from "../../outbox.js";
import { chooseFile } from "../persona/create.js";
import { attachment } from "./lines.js";
import { recordButton } from "./recorder.js";

const PACES = { instant: "Instant", brisk: "Brisk", realistic: "Realistic", lifelike: "Lifelike" };
const BLANK = { text: "", files: [], reply_to: null };
const TYPING_MS = 1000;
const LARGEST_FILE = 25 * 2 ** 20;

export function composer(persona, { gistOf, onSend }, signal) {
  const [path, draftKey] = [chatPath(persona.id), `offhours.draft.${persona.space_name}`];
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
  const pace = h("select.muted", { title: "Pace", "aria-label": "Pace" }, options(PACES, "brisk"));
  pace.onchange = reporting(() => put(path, { pace: pace.value }));
  const extras = h(".extras");
  const form = h(
    "form.composer.row",
    { onsubmit: reporting(onsubmit), ondrop },
    extras,
    input,
    pace,
    iconButton("photo", "Attach a photo or recording", () =>
      chooseFile("image/*,audio/*,.heic", attach),
    ),
    recordButton(attach, signal),
    h("button.button.round.primary", { "aria-label": "Send" }, icon("send")),
  );
  let draft = JSON.parse(localStorage.getItem(draftKey)) ?? BLANK;
  let typingTimer = null;
  change({});
  if (matchMedia("(hover: hover)").matches) requestAnimationFrame(() => input.focus());

  function save(changes) {
    draft = { ...draft, ...changes };
    if (draft.text || draft.files.length) localStorage.setItem(draftKey, JSON.stringify(draft));
    else localStorage.removeItem(draftKey);
  }

  function change(changes) {
    save(changes);
    input.value = draft.text;
    fill(extras, draft.reply_to && quoteRow(draft.reply_to), draft.files.map(fileRow));
  }

  function quoteRow(id) {
    const text = h("blockquote.clipped.grow", { dir: "auto" }, gistOf(id) ?? "An earlier message");
    const cancel = () => change({ reply_to: null });
    return h(".bar", text, iconButton("close", "Cancel the reply", cancel));
  }

  function fileRow(file) {
    const preview = attachment(file, readFile(file));
    const files = draft.files.filter((other) => other !== file);
    const drop = () => (change({ files }), dropFile(file));
    return h(".bar", preview, iconButton("close", "Remove the file", drop));
  }

  function oninput() {
    save({ text: input.value });
    // A little late, so that a message that is sent at once does not hold up its own reply.
    typingTimer ??= setTimeout(() => {
      typingTimer = null;
      if (input.value) post(`${path}/typing`).catch(console.debug);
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

  function onsubmit(event) {
    event.preventDefault();
    const text = input.value.trim();
    if (!text && !draft.files.length) return;
    enqueue(persona, { ...draft, text });
    change(BLANK);
    onSend();
  }

  function showPace(setting) {
    if (typeof setting !== "string" && !pace.querySelector("[value=custom]"))
      pace.append(h("option", { value: "custom", disabled: true }, "Custom"));
    pace.value = typeof setting === "string" ? setting : "custom";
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
  return { element: form, showPace, quote, takeBack };
}
