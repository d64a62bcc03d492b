// The button that has a week generated. Its progress is the server's, so it outlasts this view.

import { get, personaPath, post } from "../../server/api.js";
import { confirm } from "../../page/dialogs.js";
import { button, h } from "../../page/dom.js";
import { modelFault } from "../../words/wording.js";

export function planning(persona, { firstDay, hasGenerated }) {
  const path = `${personaPath(persona.id)}/schedule`;
  const progress = h("progress", { hidden: true, "aria-label": "Days planned" });
  const problem = h("p.problem", { role: "alert", hidden: true });
  const start = button("Generate week", press, ".primary");
  let latestLoad;
  start.disabled = true;

  async function load() {
    const loading = (latestLoad = get(`${path}/generations`));
    const asked = (await loading).items.filter((one) => !one.automatic);
    if (loading !== latestLoad) return;
    const running = asked.find((one) => one.status === "generating");
    [start.disabled, progress.hidden] = [Boolean(running), !running];
    if (running) Object.assign(progress, { max: running.days, value: running.days_done });
    problem.hidden = asked[0]?.status !== "failed";
    if (!problem.hidden)
      problem.textContent = `The week could not be planned. ${modelFault(asked[0].reason)}`;
  }

  async function generate() {
    start.disabled = true;
    await post(`${path}/generate`, { scope: "week", anchor_date: firstDay() }).finally(load);
  }

  function press() {
    const warning = "Its generated events are replaced. Those that you added stay.";
    return hasGenerated()
      ? confirm("Plan this week again?", warning, "Replace", generate)
      : generate();
  }
  return { start, progress, problem, load };
}
