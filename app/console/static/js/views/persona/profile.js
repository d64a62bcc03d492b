import { chatPath, personaPath, put, remove, send } from "../../api.js";
import { closingButton, confirm, openDialog } from "../../dialogs.js";
import { avatar, h, prose } from "../../dom.js";
import { forget, keep } from "../../personas.js";
import { clock, now } from "../../time.js";
import { chooseFile } from "./create.js";
import { openEditor } from "./editor.js";

const USER_MACRO = /\{\{user\}\}|<user>/gi;

export function openProfile(persona) {
  const path = personaPath(persona.id);
  const name = persona.display_name;

  const changePicture = () =>
    chooseFile("image/*", async (file) => keep(await put(`${path}/image`, file)));
  const saveCard = async () => {
    const card = await (await send("GET", `${path}/card`, { query: { format: "png" } })).blob();
    const link = h("a", { href: URL.createObjectURL(card), download: `${name}.png` });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  };
  const eraseChat = () =>
    confirm(
      "Erase this chat?",
      `Its messages go, with all that ${name} learned from them. This cannot be undone.`,
      "Erase",
      () => remove(chatPath(persona.id)),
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

  const edit = () => openEditor(persona);
  const localTime = `${clock(now(), persona.timezone)} in ${persona.timezone}`;
  const details = h("p.muted.grow", localTime, h("br"), `id: ${persona.id}`);
  const content = h(
    ".stack",
    h(".row", avatar(persona, null, ".large"), details),
    h(
      ".row",
      closingButton("Edit", edit, ".primary"),
      closingButton("Change picture", changePicture),
      closingButton("Save as a card", saveCard),
    ),
    h(
      ".row",
      closingButton("Erase this chat", eraseChat, ".danger"),
      closingButton("Delete persona", erasePersona, ".danger"),
    ),
    prose((persona.biography ?? persona.seed ?? "").replace(USER_MACRO, "you")),
  );
  openDialog(name, content);
}
