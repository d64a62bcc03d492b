// The photos that a persona can send.

import { all, download, personaPath, post, remove } from "../../server/api.js";
import { confirm, openDialog, openForm, textarea } from "../../page/dialogs.js";
import { button, h, iconButton } from "../../page/dom.js";
import { thePersona } from "../../kept/erasure.js";
import { explain } from "../../words/wording.js";
import { chooseFile } from "./create.js";

const PAGE = 24;

export function openAlbum({ id, display_name: name }) {
  const [path, shows] = [`${personaPath(id)}/album`, [thePersona(id)]];
  const [cards, urls] = [new Map(), []];
  let older = [];

  const list = h("ul.photos");
  const whenEmpty = h("p.muted", { hidden: true }, "There are no photos yet.");
  const problem = h("p.problem", { role: "alert", hidden: true });
  const more = Object.assign(button("Older photos", showMore), { hidden: true });
  const add = button("Add a photo", () => chooseFile("image/*", openAdding), ".primary");
  const advice = `${name} picks a photo by its description, and sends it to each person once at most.`;
  const top = h(".bar", h("p.muted.grow", advice), add);
  const content = h(".stack", top, whenEmpty, list, problem, more);
  const dialog = openDialog(`${name}’s album`, content, { style: ".album", shows });
  dialog.addEventListener("close", () => urls.forEach((url) => URL.revokeObjectURL(url)));
  all(path).then(
    (photos) => ((older = photos.toReversed()), showMore()),
    (error) => Object.assign(problem, { textContent: explain(error), hidden: false }),
  );

  // A page at a time, since each photo is fetched whole.
  function showMore() {
    const page = older.splice(0, PAGE).filter((photo) => !cards.has(photo.id));
    list.append(...page.map(cardOf));
    more.hidden = !older.length;
    noteIfEmpty();
  }

  function noteIfEmpty() {
    whenEmpty.hidden = cards.size + older.length > 0;
  }

  function urlOf(blob) {
    urls.push(URL.createObjectURL(blob));
    return urls.at(-1);
  }

  function cardOf(photo) {
    const image = h("img", { alt: photo.description });
    download(`${path}/${photo.id}`).then((blob) => (image.src = urlOf(blob)), console.debug);
    const words = h("p.muted.grow", { dir: "auto", "aria-hidden": "true" }, photo.description);
    const erase = iconButton("trash", "Delete this photo", () => openDeleting(photo));
    cards.set(photo.id, h("li", image, h(".bar", words, erase)));
    return cards.get(photo.id);
  }

  function openAdding(file) {
    // A browser may be unable to show a file that the server can convert.
    const preview = h("img.preview", {
      src: urlOf(file),
      alt: "",
      onerror: () => preview.remove(),
    });
    const placeholder = "Me on the ferry at sunset, in a yellow raincoat";
    const attributes = { rows: 2, required: true, dir: "auto", placeholder };
    return openForm({
      title: "Add a photo",
      verb: "Add",
      shows,
      fields: [preview, textarea("What it shows", "description", attributes)],
      async submit({ description }) {
        const photo = await post(path, file, { description });
        cards.get(photo.id)?.remove(); // The same file again only changes its description.
        list.prepend(cardOf(photo));
        noteIfEmpty();
      },
    });
  }

  async function openDeleting(photo) {
    const warning = `${name} will not send it again. It stays in the chats where it has been sent.`;
    const erase = () =>
      remove(`${path}/${photo.id}`).catch((error) => error.status === 404 || Promise.reject(error));
    if (!(await confirm("Delete this photo?", warning, "Delete", erase, shows))) return;
    cards.get(photo.id).remove();
    cards.delete(photo.id);
    noteIfEmpty();
    add.focus({ preventScroll: true });
  }
}
