// The pictures and names of a room and of those in it.

import { avatar, h } from "../../page/dom.js";
import { personas } from "../../personas.js";

// What `avatar` takes. A persona who has been deleted keeps the name that she wrote under.
export function faceOf({ kind, id, name }) {
  const { display_name = name ?? id, profile_image_url } =
    (kind === "persona" && personas.get(id)) || {};
  return { id, display_name, profile_image_url };
}

export function roomEntry({ id, title, persona_ids: ids }) {
  const inIt = ids.map((one) => personas.get(one)).filter(Boolean);
  const names = inIt.flatMap((one, place) => [place > 0 && ", ", h("bdi", one.display_name)]);
  return [
    avatar({ id, display_name: title }, null, ".square"),
    h(
      "span.grow",
      h("strong.clipped", h("bdi", title)),
      h("span.muted.clipped", inIt.length ? names : "No personas"),
    ),
  ];
}
