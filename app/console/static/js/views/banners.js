// What stands above the composer: why no answer is coming.

import { personaPath, post } from "../api.js";
import { button, h, icon } from "../dom.js";
import { changes, loadChat, presence } from "../personas.js";
import { describePresence, isAsleep } from "../presence.js";
import { HOUR, later } from "../time.js";

export function failureBanner({ display_name: name }) {
  const element = h("p.banner.problem", { role: "alert", hidden: true });

  function show(turn) {
    element.hidden = turn?.status !== "failed";
    if (element.hidden) return;
    const next = turn.retry_at ? "as soon as the model is back" : "with your next one";
    element.textContent = `${name} could not answer. ${turn.reason} Your message is kept, and will be answered ${next}.`;
  }
  return { element, show };
}

export function awayBanner({ id, display_name: name }, signal) {
  const status = h("span.grow", { role: "status" });
  const wake = button("", wakeUp);
  const element = h(".banner.away", { hidden: true }, icon("moon"), status, wake);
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
    const text = `${name} is ${describePresence(snapshot)}.${isDeferred ? " Your message is waiting." : ""}`;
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
