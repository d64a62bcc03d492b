/** What the page shows of the game. */

import { content, toMinutes } from "./game.js";

export const element = (id) => document.getElementById(id);

export function make(tag, className, text) {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

/** Adds a line to the story, and gives it. */
export function tell(kind, text, name = "") {
  const line = make("p", kind, text);
  line.dataset.name = name;
  element("log").append(line);
  scrollToEnd();
  return line;
}

export function scrollToEnd() {
  element("log").scrollTop = element("log").scrollHeight;
}

/** While the game is busy, only Save and Cancel work. */
export function draw(game, isBusy = false) {
  const { now, world, npcHere } = game;
  const npc = content.npcs[npcHere];
  const isOpen = Boolean(npc) && game.isOpen(npcHere);
  drawSky(now);
  document.body.dataset.place = world.place;
  element("who").textContent = npc ? npc.name : "Nobody is here";
  element("description").textContent = content.places[world.place].description;
  for (const button of element("places").children) {
    button.setAttribute("aria-pressed", button.value === world.place);
  }
  const wares = Object.entries((isOpen && game.stateOf(npcHere).wares) || {});
  element("wares").replaceChildren(
    ...wares.map(([item, { price, stock }]) =>
      make("li", stock ? "" : "gone", `${item} · ${price} gold · ${stock} left`),
    ),
  );
  const bag = Object.entries(world.purse.bag).filter(([, count]) => count);
  element("purse").replaceChildren(
    make("li", "", `${world.purse.gold} gold`),
    ...bag.map(([item, count]) => make("li", "", `${count} × ${item}`)),
  );
  element("hunt").hidden = world.place !== content.hunt.place;
  for (const button of document.querySelectorAll("main button:not(#save, #cancel)")) {
    button.disabled = isBusy;
  }
  const absence = npc ? `${npc.name} is abed until ${npc.hours[0]}` : "There is nobody to talk to";
  const placeholder = isOpen ? `Say something to ${npc.name}` : absence;
  // Disabling the field during a round would close a phone's keyboard.
  Object.assign(element("words"), { placeholder, disabled: !isOpen, readOnly: isBusy });
  element("say").disabled = isBusy || !isOpen;
  scrollToEnd();
}

/** The sun crosses from 06:00 to 22:00, and the moon in the hours between. */
function drawSky({ day, time, label }) {
  const sinceDawn = (toMinutes(time) + 18 * 60) % (24 * 60);
  const course = sinceDawn < 960 ? sinceDawn / 960 : (sinceDawn - 960) / 480;
  element("sun").style.translate =
    `${60 + course * 680}px ${130 - Math.sin(course * Math.PI) * 95}px`;
  element("clock").textContent = `Day ${day} · ${time}`;
  document.body.dataset.part = label;
}
