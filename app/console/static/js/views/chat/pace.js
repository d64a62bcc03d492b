// The choice of pace beside the message box.

import { chatPath, put } from "../../server/api.js";
import { options } from "../../page/dialogs.js";
import { h, reporting } from "../../page/dom.js";
import { changes, chats, loadChat } from "../../personas.js";
import { PACES } from "../../words/settings.js";

export function paceChooser({ id }, signal) {
  const pace = h("select", options(PACES, "brisk"));
  let shown;
  pace.onchange = reporting(() =>
    put(chatPath(id), { pace: pace.value }).then(
      () => loadChat(id),
      (error) => (show(true), Promise.reject(error)),
    ),
  );

  function show(isForced = false) {
    const setting = chats.get(id)?.settings.pace ?? "brisk";
    if (setting === shown && !isForced) return;
    shown = setting;
    if (typeof setting !== "string" && !pace.querySelector("[value=custom]"))
      pace.append(h("option", { value: "custom", disabled: true }, "Custom"));
    pace.value = typeof setting === "string" ? setting : "custom";
  }

  changes.addEventListener("change", () => show(), { signal });
  show();
  return h("label.chooser.bar.muted", "Pace in this chat", pace);
}
