import { button, fill, h, iconButton } from "./dom.js";
import { explain } from "./wording.js";

export function openDialog(title, content, style = "") {
  const dialog = h(`dialog${style}`, { "aria-label": title, onclose: () => dialog.remove() });
  const close = iconButton("close", "Close", () => dialog.close());
  document.body.append(fill(dialog, h("header", {}, h("h2.grow", {}, title), close), content));
  dialog.showModal();
  dialog.querySelector("input:not([hidden]), textarea, select")?.focus();
  return dialog;
}

// Stays open, showing the cause, until `submit` succeeds. Resolves to whether it did.
export function openForm({ title, fields, verb, submit, danger = false }) {
  const problem = h("p.problem", { role: "alert", hidden: true });
  const accept = h(`button.button.${danger ? "danger" : "primary"}`, {}, verb);
  const cancel = button("Cancel", () => dialog.close());
  const form = h("form.stack", { onsubmit }, fields, problem, h("footer", {}, cancel, accept));
  const dialog = openDialog(title, form);

  async function onsubmit(event) {
    event.preventDefault();
    accept.disabled = true;
    try {
      await submit(Object.fromEntries(new FormData(form)));
      dialog.close("done");
    } catch (error) {
      problem.textContent = explain(error, form);
      problem.hidden = accept.disabled = false;
      problem.scrollIntoView({ block: "center" });
    }
  }
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "done")),
  );
}

export function confirm(title, warning, verb, submit) {
  return openForm({ title, verb, submit, danger: true, fields: h("p", {}, warning) });
}

export function field(label, control) {
  return h("label.field", {}, h("span", {}, label), control);
}

export function choice(name, options, chosen) {
  const items = Object.entries(options).map(([value, label]) =>
    h("option", { value, selected: value === chosen }, label),
  );
  return h("select", { name }, items);
}
