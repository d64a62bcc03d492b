// What each persona in a room is doing: whether she is there, is typing, is late or has failed.

import { linkTo } from "../../addresses.js";
import { avatar, fill, h } from "../../page/dom.js";
import { personas } from "../../personas.js";
import { listen, mayHaveMissed } from "../../server/stream.js";
import { describePresence } from "../../words/presence.js";
import { awayBanner } from "../chat/banners.js";
import { Replying } from "../chat/replying.js";

export function seats(room, history, signal) {
  const presence = h("ul.presence.bar", { "aria-label": "Personas here" });
  const [typing, banners] = [h(".typists"), h(".banners.stack")];
  const seated = new Map();
  let shown;

  // She is seated anew when her name or picture changes.
  function draw() {
    const keyOf = ({ id, display_name, profile_image_url }) =>
      JSON.stringify([id, display_name, profile_image_url]);
    const wanted = new Map(room.personas.map((persona) => [keyOf(persona), persona]));
    for (const [key, seat] of seated) if (!wanted.has(key)) (seat.leave(), seated.delete(key));
    for (const [key, persona] of wanted) if (!seated.has(key)) seated.set(key, seat(persona));
    for (const { replying } of seated.values()) replying.draw();
    const now = JSON.stringify(room.personas);
    if (now !== shown)
      fill(
        presence,
        room.personas.map((one) => h("li", personaLink(one, ".bar"))),
      );
    shown = now;
  }

  function seat(persona) {
    const [hers, lifetime] = [room.seatOf(persona), new AbortController()];
    const until = AbortSignal.any([signal, lifetime.signal]);
    const replying = new Replying(hers, history, until);
    const line = h(
      ".bar",
      avatar(persona),
      replying.typing,
      h("bdi.muted.clipped", { "aria-hidden": "true" }, persona.display_name),
    );
    const own = [replying.banner, awayBanner(hers, until)];
    const load = () => replying.load().then(() => replying.draw(), console.debug);
    listen((event) => {
      if (mayHaveMissed(event)) load();
      else if (event.room_id === room.id && event.persona_id === persona.id) replying.hear(event);
    }, until);
    load();
    typing.append(line);
    banners.append(...own);
    const leave = () => (lifetime.abort(), [line, ...own].forEach((one) => one.remove()));
    return { replying, leave };
  }

  return { presence, typing, banners, draw };
}

export function personaLink(persona, style) {
  const { id, display_name: name, availability } = persona;
  const status = describePresence(availability, personas.get(id)?.timezone);
  return h(
    `a${style}`,
    { href: linkTo(id), title: `${name} is ${status}` },
    avatar(persona, availability.current.mode),
    h("span.grow", h("strong.clipped", h("bdi", name)), h("span.muted.clipped", status)),
  );
}
