// What stands above the composer: why no answer is coming, and that the user is a minor.

import { chatPath, personaPath, post, put } from "../../api.js";
import { button, h, icon } from "../../dom.js";
import { changes, loadChat, presence } from "../../personas.js";
import { describePresence, isAsleep } from "../../presence.js";
import { HOUR, later } from "../../time.js";
import { modelFault } from "../../wording.js";

export function failureBanner({ id, display_name: name }) {
  const text = h("span.grow", { role: "alert" });
  const retry = button("Try again", () => post(`${chatPath(id)}/turns`, {}).then(() => show(null)));
  const element = h(".banner.bar.problem", { hidden: true }, text, retry);

  function show(turn) {
    element.hidden = turn?.status !== "failed" || !turn.message_ids.length;
    if (element.hidden) return;
    retry.hidden = /content filter/.test(turn.reason);
    const next = turn.retry_at ? ", and will be answered as soon as the model is back" : "";
    const fate = retry.hidden ? "will not be answered" : `is kept${next}`;
    text.textContent = `${name} could not answer. ${modelFault(turn.reason)} Your message ${fate}.`;
  }
  return { element, show };
}

export function minorBanner({ id, display_name: name }) {
  const text = `You are marked as under 18, so ${name} does not write first or set reminders.`;
  const clear = () => put(chatPath(id), { minor: false }).then(() => (element.hidden = true));
  const content = [h("span.grow", { role: "status" }, text), button("I am an adult", clear)];
  const element = h(".banner.bar.minor", { hidden: true }, content);
  return element;
}

export function awayBanner({ id, display_name: name, timezone }, signal) {
  const status = h("span.grow", { role: "status" });
  const wake = button("", wakeUp);
  const element = h(".banner.bar.away", { hidden: true }, icon("moon"), status, wake);
  let isDeferred = false;

  async function wakeUp() {
    await post(`${personaPath(id)}/availability/overrides`, {
      mode: "online",
      end_at: later(HOUR),
    });
    await loadChat(id);
  }

  function draw() {
    const snapshot = presence.get(id);
    const mode = snapshot?.current.mode ?? "online";
    element.hidden = mode === "online" || (mode !== "offline" && !isDeferred);
    if (element.hidden) return;
    const text = `${name} is ${describePresence(snapshot, timezone)}.${isDeferred ? " Your message is waiting." : ""}`;
    if (status.textContent !== text) status.textContent = text;
    wake.textContent = isAsleep(snapshot.current) ? "Wake for an hour" : "Free up for an hour";
  }

  function setDeferred(value) {
    isDeferred = value;
    draw();
  }

  changes.addEventListener("change", draw, { signal });
  return { element, setDeferred };
}
