// Building elements. Strings become text nodes, so nothing that anyone wrote is ever markup.

import { explain } from "../words/wording.js";

// The attributes, if there are any, are a plain object before the children.
export function h(selector, ...children) {
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

const ICONS = {
  back: "M15 5l-7 7 7 7",
  forward: "M9 5l7 7-7 7",
  close: "M6 6l12 12M18 6L6 18",
  plus: "M12 5v14M5 12h14",
  send: "M12 19V5M6 11l6-6 6 6",
  sent: "M5 13l4 4L19 7",
  read: "M2 13l4 4L16 7M12 16l1 1L23 7",
  moon: "M20 14.5A8.5 8.5 0 1 1 9.5 4a7 7 0 0 0 10.5 10.5Z",
  upload: "M12 15V4M7 9l5-5 5 5M5 15v4h14v-4",
  edit: "M4 20l1-5L16 4l4 4L9 19ZM14 6l4 4",
  more: "M5 12h.01M12 12h.01M19 12h.01",
  photo: "M4 5h16v14H4ZM4 16l5-5 4 4 2-2 5 5M15 9h.01",
  mic: "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0ZM6 11a6 6 0 0 0 12 0M12 17v4",
  stop: "M7 7h10v10H7Z",
  waiting: "M12 4a8 8 0 1 0 0 16 8 8 0 0 0 0-16ZM12 8v4l3 2",
  people:
    "M9 11a3.5 3.5 0 1 0 0-7 3.5 3.5 0 0 0 0 7ZM3 20a6 6 0 0 1 12 0M16 4.5a3.5 3.5 0 0 1 0 6M18 15a6 6 0 0 1 3 5",
  sliders: "M4 7h9M17 7h3M15 4v6M4 17h3M11 17h9M9 14v6",
  chart: "M5 20v-7M12 20V4M19 20V9",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
};

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, children);
}

export function icon(name) {
  const attributes = { viewBox: "0 0 24 24", class: "icon", "aria-hidden": "true" };
  return svg("svg", attributes, svg("path", { d: ICONS[name] }));
}

// It cannot be pressed again until its action has ended, unless its style is `.repeats`.
export function button(label, action, style = "") {
  const element = h(`button.button${style}`, { type: "button", onclick }, label);

  async function onclick(event) {
    if (element.ariaDisabled) return;
    if (!element.matches(".repeats")) element.ariaDisabled = "true";
    await reporting(action)(event);
    element.ariaDisabled = null;
  }
  return element;
}

// The second click would act again, or press whatever the first had brought under the pointer.
export function ignoreDoubleClicks() {
  function onClick(event) {
    if (event.detail < 2 || !event.target.closest("button:not(.repeats)")) return;
    event.preventDefault();
    event.stopPropagation();
  }
  addEventListener("click", onClick, { capture: true });
}

// A button that is redrawn while it is held down never gets its click.
export async function untilReleased() {
  while (document.querySelector("button:active")) await new Promise(requestAnimationFrame);
}

export function iconButton(name, label, action, style = ".quiet") {
  const element = button(icon(name), action, `.round${style}`);
  element.title = element.ariaLabel = label;
  return element;
}

export const hueOf = (id) =>
  [...id].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 360, 7);

export function avatar(persona, mode, style = "") {
  const picture =
    persona.profile_image_url && h("img", { src: `.${persona.profile_image_url}`, alt: "" });
  const initial = [...persona.display_name][0].toUpperCase();
  return h(
    `span.avatar${style}`,
    { "--hue": hueOf(persona.id), "data-mode": mode, "aria-hidden": "true" },
    picture || initial,
  );
}

export const logo = (width) => h("img", { src: "console/logo.svg", alt: "", width });
export const prose = (text) => h("p.prose", { dir: "auto" }, text);

// An action whose failure is shown to the person, instead of being lost.
export function reporting(action) {
  return async (...args) => {
    try {
      return await action(...args);
    } catch (error) {
      const toast = h("p.problem", explain(error));
      document.getElementById("toasts").replaceChildren(toast);
      setTimeout(() => toast.remove(), 7000);
    }
  };
}
