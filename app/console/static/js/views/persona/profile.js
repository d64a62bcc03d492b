import { chatPath, get, personaPath, put, remove, saveAs } from "../../server/api.js";
import { closingButton, confirm, input, openDialog, openForm } from "../../page/dialogs.js";
import { avatar, h, prose } from "../../page/dom.js";
import { dropStored, theChat, thePersona } from "../../kept/erasure.js";
import { changes, forget, keep, loadChat, personas } from "../../personas.js";
import { clock, now } from "../../words/time.js";
import { openImport } from "../chat/import.js";
import { openAlbum } from "./album.js";
import { openChannels } from "./channels.js";
import { chooseFile } from "./create.js";
import { openEditor } from "./editor.js";

const USER_MACRO = /\{\{user\}\}|<user>/gi;

export function openProfile(persona) {
  const path = personaPath(persona.id);
  const name = persona.display_name;

  const changePicture = () =>
    chooseFile("image/*", async (file) => keep(await put(`${path}/image`, file)));
  const saveCard = () => saveAs(`${name}.png`, `${path}/card`, { format: "png" });
  const eraseChat = () =>
    confirm(
      "Erase this chat?",
      `Its messages go, with all that ${name} learned from them. This cannot be undone.`,
      "Erase",
      () => remove(chatPath(persona.id)).then(() => dropStored(persona.space_name)),
    );
  const erasePersona = () =>
    confirm(
      `Delete ${name}?`,
      "Every conversation and memory goes too. This cannot be undone.",
      "Delete",
      async () => {
        await remove(path);
        location.hash = "#/";
        forget(persona.id);
      },
    );

  const edit = () => openEditor(personas.get(persona.id));
  const biography = prose("");
  const localTime = `${clock(now(), persona.timezone)} in ${persona.timezone}`;
  const details = h("p.muted.grow", localTime, h("br"), `id: ${persona.id}`);
  const content = h(
    ".stack",
    h(".row", avatar(persona, null, ".large"), details),
    h(
      ".row",
      closingButton("Edit", edit, ".primary"),
      closingButton("Your name", () => openYourName(persona)),
      closingButton("Change picture", changePicture),
      closingButton("Album", () => openAlbum(persona)),
      closingButton("Save as a card", saveCard),
      closingButton("Import a chat", () => openImport(persona)),
      closingButton("Channels", () => openChannels(persona)),
    ),
    h(
      ".row",
      closingButton("Erase this chat", eraseChat, ".danger"),
      closingButton("Delete persona", erasePersona, ".danger"),
    ),
    biography,
  );
  const dialog = openDialog(name, content, { shows: [thePersona(persona.id)] });

  function draw() {
    const { biography: written, seed } = personas.get(persona.id) ?? {};
    const text = (written ?? seed ?? "").replace(USER_MACRO, "you");
    if (biography.textContent !== text) biography.textContent = text;
  }
  changes.addEventListener("change", draw);
  dialog.addEventListener("close", () => changes.removeEventListener("change", draw));
  draw();
  get(path).then(keep, console.debug);
}

export async function openYourName({ id, display_name: name }) {
  const { settings } = await loadChat(id);
  return openForm({
    title: `What ${name} calls you`,
    verb: "Save",
    shows: [theChat(id)],
    fields: input("Your name", "user_name", { value: settings.user_name, maxlength: 200 }),
    submit: ({ user_name }) => put(chatPath(id), { user_name: user_name.trim() || null }),
  });
}
