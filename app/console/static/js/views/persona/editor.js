import { patch, personaPath } from "../../api.js";
import { input, openForm, textarea } from "../../dialogs.js";
import { keep } from "../../personas.js";

export function openEditor(persona) {
  const { voice } = persona;
  const shown = { ...persona, style: voice.style, samples: voice.samples.join("\n") };
  const text = (label, name, rows, placeholder) =>
    textarea(label, name, { rows, placeholder, dir: "auto" }, shown[name]);

  // Only what was changed is sent, so that an edit made elsewhere is not undone.
  async function submit(values) {
    const differs = (name) => tidy(values[name]) !== tidy(shown[name]);
    const changes = {};
    for (const name of ["display_name", "biography"].filter(differs)) changes[name] = values[name];
    for (const name of ["seed", "rules", "greeting"].filter(differs))
      changes[name] = tidy(values[name]) || null;
    if (differs("style") || differs("samples")) {
      const typed = tidy(values.samples).split("\n").filter(tidy);
      changes.voice = { style: values.style, samples: differs("samples") ? typed : voice.samples };
    }
    keep(await patch(personaPath(persona.id), changes));
  }

  return openForm({
    title: `Edit ${persona.display_name}`,
    verb: "Save",
    submit,
    fields: [
      input("Name", "display_name", { value: persona.display_name }),
      text("Seed", "seed", 3, "A few sentences that a model grows into a biography"),
      text("Biography", "biography", 5),
      text("Voice", "style", 2, "How they text"),
      text("Sample texts, one a line", "samples", 3),
      text("Rules", "rules", 2, "What holds in every conversation"),
      text("Greeting", "greeting", 2, "The first message of a new chat"),
    ],
  });
}

const tidy = (text) => (text ?? "").replaceAll("\r\n", "\n").trim();
