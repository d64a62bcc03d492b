import { INSIGHTS, PEOPLE, linkTo, linkToRoom } from "../addresses.js";
import { avatar, button, fill, h, icon, iconButton, logo } from "../page/dom.js";
import { modeOf, personas, statusOf, unread } from "../personas.js";
import { rooms } from "../rooms.js";
import { chooseCard, openCreate } from "./persona/create.js";
import { roomEntry } from "./room/faces.js";
import { openNewRoom } from "./room/settings.js";

// Gives the function that draws the list again.
export function sidebar(element) {
  const [list, roomList] = [h("ul"), h("ul")];
  const roomSection = h(
    "nav",
    { "aria-label": "Rooms", hidden: true },
    h("header.bar", h("h3.grow", "Rooms"), iconButton("plus", "New room", openNewRoom)),
    roomList,
  );
  const lists = h(".lists", h("nav", { "aria-label": "Personas" }, list), roomSection);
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
    lists,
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
    const focused = lists.contains(document.activeElement) && document.activeElement.hash;
    const byName = [...personas.values()].sort((a, b) =>
      a.display_name.localeCompare(b.display_name),
    );
    fill(list, ...byName.map((persona) => h("li", contact(persona, persona === selected))));
    const byTitle = [...rooms.values()].sort((a, b) => a.title.localeCompare(b.title));
    fill(
      roomList,
      byTitle.map((room) => h("li", roomLink(room, room.id === address.roomId))),
    );
    roomSection.hidden = !personas.size && !rooms.size;
    [...lists.querySelectorAll("a")].find((link) => link.hash === focused)?.focus();
  };
}

export function nameAndStatus(persona) {
  const name = h("strong.clipped", persona.display_name);
  const status = h("span.muted.clipped", statusOf(persona));
  return [avatar(persona, modeOf(persona)), h("span.grow", name, status)];
}

function roomLink(room, isSelected) {
  const attributes = { href: linkToRoom(room.id), "aria-current": isSelected && "true" };
  return h("a.contact.bar", attributes, roomEntry(room));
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
