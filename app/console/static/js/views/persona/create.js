// New personas: from a seed, or from a character card.

import { linkTo } from "../../addresses.js";
import { get, personaPath, post } from "../../server/api.js";
import { input, openForm, select, textarea } from "../../page/dialogs.js";
import { avatar, button, fill, h, reporting } from "../../page/dom.js";
import { changes, keep, personas } from "../../personas.js";
import { zones } from "../../words/settings.js";
import { USERS_ZONE } from "../../words/time.js";
import { modelFault } from "../../words/wording.js";

const EXAMPLE =
  "A night nurse in Leeds who is learning the cello. She has a ginger cat named Pickle.";

export function openCreate() {
  return openForm({
    title: "New persona",
    verb: "Create",
    fields: [
      input("Name", "display_name", { required: true, maxlength: 200, autocomplete: "off" }),
      textarea("Who are they?", "seed", { required: true, rows: 4, placeholder: EXAMPLE }),
      select("Time zone", "timezone", zones(), USERS_ZONE),
    ],
    submit: async (values) => show(await post("v1/personas", values)),
  });
}

export function creationView(persona, signal) {
  const panel = h(".empty", { role: "status" });
  if (persona.status === "failed") {
    const retry = async () => keep(await post(`${personaPath(persona.id)}/retry`));
    return fill(
      panel,
      h("h2", "The persona could not be created"),
      h("p.problem", modelFault(persona.reason)),
      button("Try again", retry, ".primary"),
    );
  }
  const step = h("p");
  const biography = h("p.muted.prose");
  const draw = () => {
    const written = personas.get(persona.id)?.biography;
    step.textContent = written
      ? "Step 2 of 2: drawing out the facts…"
      : "Step 1 of 2: writing the biography…";
    biography.textContent = written ?? "";
  };
  // The steps before the last announce nothing.
  const poll = setInterval(() => get(personaPath(persona.id)).then(keep, console.debug), 1000);
  signal.addEventListener("abort", () => clearInterval(poll));
  changes.addEventListener("change", draw, { signal });
  draw();
  return fill(
    panel,
    avatar(persona, null, ".large"),
    step,
    h("progress", { "aria-label": "Creating" }),
    biography,
  );
}

export function chooseFile(accept, use) {
  const onchange = reporting(({ target }) => use(target.files[0]));
  h("input", { type: "file", accept, onchange }).click();
}

export const chooseCard = () => chooseFile(".json,.png,.charx", importCard);

export function acceptDroppedCards(area) {
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    area.classList.add("dropping");
  });
  addEventListener("dragleave", () => area.classList.remove("dropping"));
  addEventListener("drop", async (event) => {
    area.classList.remove("dropping");
    const files = event.defaultPrevented ? [] : [...event.dataTransfer.files];
    if (files.length) event.preventDefault();
    for (const file of files) await reporting(importCard)(file);
  });
}

async function importCard(file) {
  const upload = async (query) =>
    show(await post("v1/personas/import", file, { timezone: USERS_ZONE, ...query }));
  try {
    await upload();
  } catch (error) {
    if (error.code !== "card_needs_name") throw error;
    const fields = [input("Name", "display_name", { required: true })];
    await openForm({ title: "This card has no name", verb: "Import", fields, submit: upload });
  }
}

function show(persona) {
  // Its "ready" event may have come first, and is the newer of the two.
  if (!personas.has(persona.id)) keep(persona);
  location.hash = linkTo(persona.id);
}
