// Importing a chat that another app has exported.

import { chatPath, get, post } from "../../server/api.js";
import { input, openDialog, select } from "../../page/dialogs.js";
import { button, fill, h } from "../../page/dom.js";
import { theChat, thePersona } from "../../kept/erasure.js";
import { zones } from "../../words/settings.js";
import { USERS_ZONE } from "../../words/time.js";
import { explain } from "../../words/wording.js";

const APPS = "From WhatsApp, Telegram, DiscordChatExporter, SillyTavern or ChatGPT, zipped or not.";
const LEARNING = { false: "No", true: "Yes, at a model call for about every 30 messages" };
const RETRY_MS = 2000;

const count = (number) => number.toLocaleString("en");

// Without `conversation` it is the console's own. `zone` is the one that is offered first.
export function openImport(persona, conversation, zone = USERS_ZONE) {
  const path = `${chatPath(persona.id, conversation)}/history`;
  const labels = {
    chat: "Which chat?",
    persona_speaker: `Who is ${persona.display_name}?`,
    user_speaker: "Who is the user? Everyone else is left out.",
    date_order: "Which is right?",
  };
  const questions = h(".stack");
  const status = h(".stack", { role: "status" });
  const problem = h("p.problem", { role: "alert", hidden: true });
  const accept = h("button.button.primary", "Import");
  const form = h(
    "form.stack",
    { onsubmit },
    h("p.muted", APPS),
    input("The export", "file", { type: "file", required: true, onchange: () => fill(questions) }),
    select("The time zone that it was written in", "timezone", zones(zone), zone),
    select("Learn facts from it", "learn", LEARNING, "false"),
    questions,
    problem,
    status,
    h("footer.bar", accept),
  );
  const shows = [theChat(persona.id, conversation), thePersona(persona.id)];
  const dialog = openDialog("Import a chat", form, { shows });

  async function onsubmit(event) {
    event.preventDefault();
    const { file, ...query } = Object.fromEntries(new FormData(form));
    problem.hidden = accept.disabled = true;
    showProgress("Sending and checking the file…");
    try {
      await follow(await post(`${path}/file`, file, query));
    } catch (error) {
      fill(status);
      accept.disabled = false;
      if (error.details?.choices) return ask(error.details.choices);
      problem.textContent = explain(error, form);
      problem.hidden = false;
    }
  }

  function ask(choices) {
    for (const [name, listed] of Object.entries(choices)) {
      const describe = ({ value, label }) =>
        name === "date_order" ? label : `${value} (${label})`;
      const options = listed.map((one) => h("option", { value: one.value }, describe(one)));
      const field = select(labels[name], name, { "": "Choose…" });
      field.lastChild.append(...options);
      field.lastChild.required = true;
      form.elements[name]?.closest("label").remove();
      questions.append(field);
    }
    // The speakers of one chat are not those of another.
    form.elements.chat?.addEventListener("change", () => fill(questions, questions.firstChild));
    form.elements[Object.keys(choices)[0]].focus();
  }

  function showProgress(text, value, max) {
    fill(status, h("progress", { "aria-label": "Importing", value, max }), h("p", text));
  }

  // The import outlives a restart of the server, so this waits for one.
  async function follow(state) {
    const close = button("Close", () => dialog.close(), ".primary");
    fill(form, problem, status, h("footer.bar", close));
    close.focus();
    while (state.status !== "completed") {
      if (!dialog.open) return;
      const done = state.imported + state.skipped;
      const text = `${count(done)} of ${count(state.total)} messages. It goes on if you close this.`;
      showProgress(text, done, state.total);
      try {
        state = await get(`${path}/imports/${state.id}`, { wait: 1 });
      } catch (error) {
        if (error.status < 500) throw error;
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
    const { imported, skipped, left_out: leftOut, warnings } = state;
    fill(
      status,
      h("p", `${count(imported)} imported, ${count(skipped)} already there.`),
      leftOut && h("p.muted", `Left out: ${count(leftOut)}, such as files, calls and notices.`),
      warnings.map((warning) => h("p.muted", explain(new Error(warning)))),
    );
  }
}
