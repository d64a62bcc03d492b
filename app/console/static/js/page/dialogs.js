import { button, fill, h, iconButton } from "./dom.js";
import { explain } from "../words/wording.js";

const openDialogs = () => [...document.querySelectorAll("dialog[open]")];

// `shows` names the stored things whose words it holds, so that it can close when one is deleted.
export function openDialog(title, content, { style = "", shows = [] } = {}) {
  for (const other of openDialogs()) if (other.ariaLabel === title) other.close();
  const dialog = h(`dialog${style}`, { "aria-label": title, onclose: () => dialog.remove() });
  dialog.shows = shows;
  const close = iconButton("close", "Close", () => dialog.close());
  document.body.append(fill(dialog, h("header.bar", h("h2.grow", title), close), content));
  dialog.showModal();
  dialog.querySelector("input:not([hidden]), textarea, select")?.focus();
  return dialog;
}

export function closeDialogsShowing(names) {
  for (const dialog of openDialogs())
    if (dialog.shows.some((name) => names.includes(name))) dialog.close();
}

// Stays open, showing the cause, until `submit` succeeds. Resolves to whether it did.
export function openForm({ title, fields, verb, submit, shows, danger = false }) {
  const problem = h("p.problem", { role: "alert", hidden: true });
  const accept = h(`button.button.${danger ? "danger" : "primary"}`, verb);
  const cancel = button("Cancel", () => dialog.close());
  const form = h("form.stack", { onsubmit }, fields, problem, h("footer.bar", cancel, accept));
  const dialog = openDialog(title, form, { shows });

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

export function confirm(title, warning, verb, submit, shows) {
  return openForm({ title, verb, submit, shows, danger: true, fields: h("p.prose", warning) });
}

const field = (label, control) => h("label.field", h("span", label), control);

export function input(label, name, attributes) {
  return field(label, h("input", { name, ...attributes }));
}

export function textarea(label, name, attributes, text) {
  return field(label, h("textarea", { name, ...attributes }, text));
}

export function select(label, name, labels, chosen) {
  return field(label, h("select", { name }, options(labels, chosen)));
}

export function options(labels, chosen) {
  const option = ([value, label]) => h("option", { value, selected: value === chosen }, label);
  return Object.entries(labels).map(option);
}

// A button inside a dialog, which closes it before it acts.
export function closingButton(label, action, style) {
  return button(label, ({ target }) => (target.closest("dialog").close(), action()), style);
}
