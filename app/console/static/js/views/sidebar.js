import { INSIGHTS, PEOPLE, linkTo } from "../addresses.js";
import { avatar, button, fill, h, icon, iconButton, logo } from "../page/dom.js";
import { modeOf, personas, statusOf, unread } from "../personas.js";
import { chooseCard, openCreate } from "./persona/create.js";

// Gives the function that draws the list again.
export function sidebar(element) {
  const list = h("ul");
  const link = (href, name, label) =>
    h("a.contact.bar.place", { href }, icon(name), h("strong", label));
  const [people, insights] = [
    link(PEOPLE, "people", "People"),
    link(INSIGHTS, "chart", "Insights"),
  ];
  fill(
    element,
    h(
      "header.bar",
      logo(28),
      h("h1.grow", "Offhours"),
      iconButton("plus", "New persona", openCreate, ".primary"),
    ),
    h("nav", { "aria-label": "Personas" }, list),
    people,
    insights,
    h(
      "footer.bar",
      button([icon("upload"), "Import a card"], chooseCard, ".quiet"),
      h("a.muted", { href: "docs" }, "API"),
    ),
  );

  return (selected, address) => {
    people.ariaCurrent = address.isPeople ? "true" : null;
    insights.ariaCurrent = address.insights ? "true" : null;
    const focused = list.contains(document.activeElement) && document.activeElement.hash;
    const byName = [...personas.values()].sort((a, b) =>
      a.display_name.localeCompare(b.display_name),
    );
    fill(list, ...byName.map((persona) => h("li", contact(persona, persona === selected))));
    [...list.querySelectorAll("a")].find((link) => link.hash === focused)?.focus();
  };
}

export function nameAndStatus(persona) {
  const name = h("strong.clipped", persona.display_name);
  const status = h("span.muted.clipped", statusOf(persona));
  return [avatar(persona, modeOf(persona)), h("span.grow", name, status)];
}

function contact(persona, isSelected) {
  const count = unread.get(persona.id);
  return h(
    "a.contact.bar",
    { href: linkTo(persona.id), "aria-current": isSelected && "true" },
    nameAndStatus(persona),
    count > 0 && h("span.count", { role: "img", "aria-label": `${count} unread` }, String(count)),
  );
}
