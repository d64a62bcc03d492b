/** Two saves in the browser: the player's own, and one that the game writes after every move. */

import { content } from "./game.js";

export const MANUAL = "village-save";
const AUTO = "village-autosave";

const WORLD = { player: "", place: "", minutes: 0, purse: { gold: 0, bag: {} } };
const RUMOUR = { npcId: "", text: "", teller: "", minutes: 0 };

/** The autosave as this tab last saw it. Any other is the work of another tab. */
let seen;

class SaveError extends Error {
  playerMessage = this.message;
}

/** A browser that blocks storage has nothing saved. */
export function stored(slot) {
  try {
    return localStorage.getItem(slot);
  } catch {
    return null;
  }
}

/** The slot to continue from, if there is one. */
export function latest() {
  return [AUTO, MANUAL].find(stored);
}

/** The player has chosen to go on from the autosave, or to start anew over it. */
export function takeOver() {
  seen = stored(AUTO);
}

export function autosave(save) {
  if (![null, seen].includes(stored(AUTO))) {
    throw new SaveError(
      "The game has gone on in another tab, so this one no longer saves by itself. " +
        "Reload to continue from there, or Save to keep this one.",
    );
  }
  seen = write(AUTO, save);
}

export function write(slot, save) {
  const text = JSON.stringify(save);
  try {
    localStorage.setItem(slot, text);
  } catch (cause) {
    throw new SaveError("The game could not be saved: storage is full or blocked.", { cause });
  }
  return text;
}

export function read(slot) {
  const text = stored(slot);
  if (!text) throw new SaveError("Nothing has been saved.");
  if (!isWhole(text)) throw new SaveError("This save is damaged and cannot be loaded.");
  return JSON.parse(text);
}

/** The game's own parts. `restore` checks the rest. */
function isWhole(text) {
  try {
    const { world, npcs } = JSON.parse(text);
    const states = Object.fromEntries(npcs.npcs.map(({ npcId, state }) => [npcId, state]));
    const { place, purse, rumours = [] } = world;
    return (
      fits(world, WORLD) &&
      Object.hasOwn(content.places, place) &&
      Object.values(purse.bag).every((count) => fits(count, 0)) &&
      rumours.every((rumour) => fits(rumour, RUMOUR)) &&
      Object.entries(content.npcs).every(([id, { state }]) => fits(states[id], state))
    );
  } catch {
    return false;
  }
}

/** It has the example's fields and types, and its numbers are whole and not negative. */
function fits(value, example) {
  if (value?.constructor !== example.constructor) return false;
  if (typeof example === "object") {
    return Object.entries(example).every(([key, part]) => fits(value[key], part));
  }
  return typeof value !== "number" || (Number.isSafeInteger(value) && value >= 0);
}
