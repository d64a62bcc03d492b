import { avatar, button, fill, h, icon, iconButton } from "../dom.js";
import { linkTo, modeOf, personas, statusOf, unread } from "../personas.js";
import { chooseCard, openCreate } from "./persona/create.js";

// Gives the function that draws the list again.
export function sidebar(element) {
  const list = h("ul");
  fill(
    element,
    h(
      "header",
      {},
      h("img", { src: "console/logo.svg", alt: "", width: 28 }),
      h("h1.grow", {}, "Offhours"),
      iconButton("plus", "New persona", openCreate, ".primary"),
    ),
    h("nav", { "aria-label": "Personas" }, list),
    h(
      "footer",
      {},
      button([icon("upload"), "Import a card"], chooseCard, ".quiet"),
      h("a.muted", { href: "docs" }, "API"),
    ),
  );

  return (selected) => {
    const focused = list.contains(document.activeElement) && document.activeElement.hash;
    const byName = [...personas.values()].sort((a, b) =>
      a.display_name.localeCompare(b.display_name),
    );
    fill(
      list,
      byName.map((persona) => h("li", {}, contact(persona, persona === selected))),
    );
    [...list.querySelectorAll("a")].find((link) => link.hash === focused)?.focus();
  };
}

function contact(persona, isSelected) {
  const count = unread.get(persona.id);
  return h(
    "a.contact",
    { href: linkTo(persona.id), "aria-current": isSelected && "true" },
    avatar(persona, modeOf(persona)),
    h(
      "span.grow",
      {},
      h("strong.clipped", {}, persona.display_name),
      h("span.muted.clipped", {}, statusOf(persona)),
    ),
    count > 0 && h("span.count", { role: "img", "aria-label": `${count} unread` }, String(count)),
  );
}
