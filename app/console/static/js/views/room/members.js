// Who is in a room.

import { linkToPerson } from "../../addresses.js";
import { anythingSaidIn } from "../../kept/erasure.js";
import { confirm } from "../../page/dialogs.js";
import { fill, h, iconButton } from "../../page/dom.js";
import { remove } from "../../server/api.js";
import { dayOrClock } from "../../words/time.js";
import { userAvatar } from "../people/finding.js";
import { entry } from "../people/list.js";
import { personaLink } from "./seats.js";

export function membersView(room, _chat, signal) {
  const [personas, people] = [h("ul.entries.stack"), h("ul.entries.stack")];
  const nobody = h("p.muted", { hidden: true }, "Nobody yet. A person joins by writing.");
  let shown;

  function draw() {
    const now = JSON.stringify([room.personas, room.members]);
    if (now === shown) return;
    shown = now;
    fill(
      personas,
      room.personas.map((one) => h("li", personaLink(one, ".card.bar"))),
    );
    fill(people, room.members?.map(personRow));
    nobody.hidden = room.members?.length !== 0;
  }

  function personRow({ person_id: id, name, joined_at: joinedAt }) {
    const takeOut = () =>
      confirm(
        "Take this person out?",
        `${name ?? id} leaves the room. Their messages stay, and they join again if they write.`,
        "Take out",
        () => remove(`${room.path}/members/${encodeURIComponent(id)}`),
        [anythingSaidIn(room.id)],
      );
    const content = entry(
      userAvatar(id, name),
      name ?? id,
      [name && id],
      `Joined ${dayOrClock(joinedAt)}`,
    );
    return h(
      "li.bar",
      h("a.card.bar.grow", { href: linkToPerson(id) }, content),
      iconButton("close", `Take ${name ?? id} out`, takeOut),
    );
  }

  room.addEventListener("change", draw, { signal });
  return h(
    ".view.sheet",
    h(".stack", h("h3", "Personas"), personas, h("h3", "People"), people, nobody),
  );
}
