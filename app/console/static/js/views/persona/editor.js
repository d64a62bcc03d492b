import { patch, personaPath } from "../../server/api.js";
import { confirm, input, openForm, select, textarea } from "../../page/dialogs.js";
import { button, h } from "../../page/dom.js";
import { thePersona } from "../../kept/erasure.js";
import { changes, keep, personas } from "../../personas.js";
import { PACES, YES_OR_NO, zones } from "../../words/settings.js";
import { knowsEditor } from "./knows.js";
import { toolsEditor } from "./tools.js";

const FORMS = { chat: "Short texts", letter: "Letters" };
const WHEN_AWAY = { defer: "Answered later", drop: "Not answered" };
const CAPS = { photos_per_day: "Photos a day", voice_notes_per_day: "Voice notes a day" };

export async function openEditor(persona) {
  let shown = valuesOf(persona);
  const shows = [thePersona(persona.id)];
  const text = (label, name, rows, placeholder) =>
    textarea(label, name, { rows, placeholder, dir: "auto" }, shown[name]);
  const choice = (label, name, labels) => select(label, name, labels, shown[name]);
  const cap = ([name, label]) =>
    input(label, name, { type: "number", min: 0, max: 1000, required: true, value: shown[name] });
  const [knows, tools] = [knowsEditor(persona), toolsEditor(persona)];
  const fields = h(
    ".stack",
    input("Name", "display_name", { value: shown.display_name }),
    text("Seed", "seed", 3, "A few sentences that a model grows into a biography"),
    text("Biography", "biography", 5),
    text("Voice", "style", 2, "How they text"),
    text("Sample texts, one a line", "samples", 3),
    input("Speaks as", "speech", {
      value: shown.speech,
      placeholder: "A voice of the speech endpoint, for voice notes",
    }),
    text("Rules", "rules", 2, "What holds in every conversation"),
    text("Greeting", "greeting", 2, "The first message of a new chat"),
    choice("Time zone", "timezone", zones(persona.timezone)),
    knows.element,
    tools.element,
    h("h3", "Defaults for every chat"),
    h(
      ".row",
      choice("Pace", "pace", shown.pace === "custom" ? { ...PACES, custom: "Custom" } : PACES),
      choice("Form", "form", FORMS),
      choice("Writes first", "proactive", YES_OR_NO),
      choice("Sets reminders", "follow_ups", YES_OR_NO),
      choice("Messages while away", "when_unavailable", WHEN_AWAY),
    ),
    h(".row", Object.entries(CAPS).map(cap)),
    h("p.muted", "A chat that has chosen its own pace keeps it."),
    h("h3", "The past"),
    h(
      ".bar",
      h(
        "p.muted.grow",
        "Saving keeps the diary and past days. To make someone else of them, start afresh.",
      ),
      button("Start afresh", startAfresh, ".danger"),
    ),
  );

  // A field that has not been touched follows an edit or an erasure made elsewhere.
  function follow() {
    const latest = valuesOf(personas.get(persona.id) ?? persona);
    for (const [name, value] of Object.entries(latest)) {
      const control = fields.querySelector(`[name=${name}]`);
      const isUntouched = tidy(control.value) === tidy(shown[name]);
      if (isUntouched && value !== shown[name]) control.value = value;
    }
    shown = latest;
    for (const part of [knows, tools]) part.follow(personas.get(persona.id) ?? persona);
  }

  async function submit(values, more = {}) {
    const edits = editsOf(values, shown, personas.get(persona.id).voice);
    keep(
      await patch(personaPath(persona.id), {
        ...edits,
        ...knows.edits(),
        ...tools.edits(),
        ...more,
      }),
    );
  }

  async function startAfresh() {
    const form = fields.closest("form");
    const warning =
      `This saves your changes, and removes the diary, the past days and the voice of ${persona.display_name}, ` +
      "with the facts that a model made up. Chats stay. It cannot be undone.";
    const save = () => submit(Object.fromEntries(new FormData(form)), { start_afresh: true });
    if (await confirm("Start afresh?", warning, "Start afresh", save, shows))
      form.closest("dialog").close();
  }

  changes.addEventListener("change", follow);
  await openForm({ title: `Edit ${persona.display_name}`, verb: "Save", submit, fields, shows });
  changes.removeEventListener("change", follow);
}

function valuesOf({ display_name, seed, biography, rules, greeting, timezone, voice, settings }) {
  const { pace = "brisk", form = "chat", when_unavailable = "defer" } = settings;
  return {
    display_name,
    timezone,
    seed: seed ?? "",
    biography: biography ?? "",
    rules: rules ?? "",
    greeting: greeting ?? "",
    style: voice.style,
    samples: voice.samples.join("\n"),
    speech: voice.speech ?? "",
    photos_per_day: String(settings.media?.photos_per_day ?? 5),
    voice_notes_per_day: String(settings.media?.voice_notes_per_day ?? 10),
    pace: typeof pace === "string" ? pace : "custom",
    form,
    when_unavailable,
    proactive: String(settings.proactive?.enabled ?? false),
    follow_ups: String(settings.follow_ups ?? true),
  };
}

// Only what was changed is sent, so that an edit made elsewhere is not undone.
function editsOf(values, shown, voice) {
  const differs = (name) => tidy(values[name]) !== tidy(shown[name]);
  const [edits, settings] = [{}, {}];
  for (const name of ["display_name", "biography", "timezone"].filter(differs))
    edits[name] = values[name];
  for (const name of ["seed", "rules", "greeting"].filter(differs))
    edits[name] = tidy(values[name]) || null;
  if (differs("style") || differs("samples")) {
    const typed = tidy(values.samples).split("\n").filter(tidy);
    edits.voice = { style: values.style, samples: differs("samples") ? typed : voice.samples };
  }
  if (differs("speech")) edits.voice = { ...edits.voice, speech: tidy(values.speech) || null };
  for (const name of Object.keys(CAPS).filter(differs))
    settings.media = { ...settings.media, [name]: Number(values[name]) };
  for (const name of ["pace", "form", "when_unavailable"].filter(differs))
    settings[name] = values[name];
  if (differs("proactive")) settings.proactive = { enabled: values.proactive === "true" };
  if (differs("follow_ups")) settings.follow_ups = values.follow_ups === "true";
  return Object.keys(settings).length ? { ...edits, settings } : edits;
}

const tidy = (text) => text.replaceAll("\r\n", "\n").trim();
