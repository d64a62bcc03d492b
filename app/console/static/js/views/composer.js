import { choice } from "../dialogs.js";
import { h, icon, reporting } from "../dom.js";

const PACES = { instant: "Instant", brisk: "Brisk", realistic: "Realistic", lifelike: "Lifelike" };

export function composer(persona, { send, setPace }) {
  const draftKey = `offhours.draft.${persona.id}`;
  const input = h("textarea", {
    rows: 1,
    "aria-label": "Message",
    placeholder: "Message",
    dir: "auto",
    onkeydown,
    oninput,
  });
  const pace = choice("pace", PACES, "brisk");
  pace.title = pace.ariaLabel = "Pace";
  pace.onchange = reporting(() => setPace(pace.value));
  const submit = h("button.button.round.primary", { "aria-label": "Send" }, icon("send"));
  const form = h("form.composer", { onsubmit: reporting(onsubmit) }, input, pace, submit);
  let unconfirmed = null;

  input.value = sessionStorage.getItem(draftKey) ?? "";
  if (matchMedia("(hover: hover)").matches) requestAnimationFrame(() => input.focus());

  function oninput() {
    sessionStorage.setItem(draftKey, input.value);
  }

  function onkeydown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  }

  async function onsubmit(event) {
    event.preventDefault();
    const text = input.value.trim();
    if (!text) return;
    // Sent again under the same id, a message whose answer was lost is not doubled.
    const message =
      unconfirmed?.text === text
        ? unconfirmed
        : { text, external_id: crypto.getRandomValues(new Uint32Array(3)).join("-") };
    input.value = "";
    try {
      await send(message);
      unconfirmed = null;
    } catch (error) {
      unconfirmed = message;
      input.value = [text, input.value].filter(Boolean).join("\n");
      throw error;
    } finally {
      oninput();
    }
  }

  function showPace(setting) {
    if (typeof setting !== "string" && pace.length === 3)
      pace.append(h("option", { value: "custom", disabled: true }, "Custom"));
    pace.value = typeof setting === "string" ? setting : "custom";
  }
  return { element: form, showPace };
}
