import { chatPath, personaPath, put, remove, send } from "../../api.js";
import { confirm, openDialog } from "../../dialogs.js";
import { avatar, button, h } from "../../dom.js";
import { forget, keep } from "../../personas.js";
import { clock, now } from "../../time.js";
import { chooseFile } from "./create.js";
import { openEditor } from "./editor.js";

const USER_MACRO = /\{\{user\}\}|<user>/gi;

export function openProfile(persona) {
  const path = personaPath(persona.id);
  const name = persona.display_name;
  const closing = (action) => () => (dialog.close(), action());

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

  const dialog = openDialog(
    name,
    h(
      ".stack",
      {},
      h(
        ".row",
        {},
        avatar(persona, null, ".large"),
        h(
          "p.muted.grow",
          {},
          `${clock(now(), persona.timezone)} in ${persona.timezone}`,
          h("br"),
          `id: ${persona.id}`,
        ),
      ),
      h(
        ".row",
        {},
        button(
          "Edit",
          closing(() => openEditor(persona)),
          ".primary",
        ),
        button("Change picture", closing(changePicture)),
        button("Save as a card", closing(saveCard)),
      ),
      h(
        ".row",
        {},
        button("Erase this chat", closing(eraseChat), ".danger"),
        button("Delete persona", closing(erasePersona), ".danger"),
      ),
      h(
        "p.prose",
        { dir: "auto" },
        (persona.biography ?? persona.seed ?? "").replace(USER_MACRO, "you"),
      ),
    ),
  );
}
