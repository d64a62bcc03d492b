/** What the player's presses do. */

import { chooseEngines, query } from "./engines.js";
import { content, Game } from "./game.js";
import * as saves from "./saves.js";
import { draw, element, make, scrollToEnd, tell } from "./view.js";

let game;
/** The game after its last whole move, which can be saved while an NPC is thinking. */
let checkpoint;

/** The developer's message goes to the console. */
function wordsFor(error) {
  console.error(error);
  return error.playerMessage ?? "Something went wrong. Please try again.";
}

/** What it gives, or what went wrong, is told to the player. */
async function attempt(deed) {
  try {
    const news = await deed();
    if (news) tell("news", news);
  } catch (error) {
    tell("news trouble", wordsFor(error));
  }
}

/** One move at a time, and the game saves itself after each. */
async function move(deed) {
  draw(game, true);
  await attempt(deed);
  checkpoint = await game.save();
  try {
    saves.autosave(checkpoint);
    element("warning").textContent = "";
  } catch (error) {
    element("warning").textContent = wordsFor(error);
  }
  draw(game);
}

/** The player's words stay in the field until they have been answered. */
async function talk(text) {
  const heard = tell("player", text, game.world.player);
  const line = tell("npc thinking", "", content.npcs[game.npcHere].name);
  const onSpeech = (words) => (line.append(words), scrollToEnd());
  const round = new AbortController();
  Object.assign(element("cancel"), { hidden: false, onclick: () => round.abort() });
  try {
    const { signal } = round;
    const { verdict, outcome } = await game.say(game.npcHere, text, { onSpeech, signal });
    // The mind's cleaned words are the final ones.
    line.textContent = verdict.speech || "…";
    line.classList.remove("thinking");
    element("words").value = "";
    return outcome;
  } catch (error) {
    heard.remove();
    line.remove();
    if (round.signal.aborted) return "Cancelled.";
    throw error;
  } finally {
    element("cancel").hidden = true;
  }
}

function save() {
  if (saves.stored(saves.MANUAL) && !confirm("Overwrite your earlier save?")) return;
  saves.write(saves.MANUAL, checkpoint);
  return "Saved.";
}

async function load() {
  const saved = saves.read(saves.MANUAL);
  if (!confirm("Go back to your save, and lose what came after it?")) return;
  await game.load(saved);
  element("log").replaceChildren();
  return "Loaded.";
}

/** With no slot, it is a new game. */
async function enter(slot) {
  element("choices").disabled = true;
  try {
    saves.takeOver();
    checkpoint = slot && saves.read(slot);
    const player = element("name").value.trim();
    game = new Game({ apiUrl: location.origin, player, ...chooseEngines(element("model").value) });
    game.store.subscribe(() => (element("progress").value = game.store.getState().cortex.progress));
    await game.begin();
    if (slot) await game.load(checkpoint);
  } catch (error) {
    element("problem").textContent = wordsFor(error);
    element("choices").disabled = false;
    return;
  }
  element("gate").close();
  document.querySelector("main").inert = false;
  if (!slot) return move(() => content.opening);
  tell("news", `Welcome back, ${game.world.player}.`);
  draw(game);
}

element("hunt").onclick = () => move(() => game.hunt());
element("wait").onclick = () => move(() => (game.wait(), "Two hours pass."));
element("sleep").onclick = () => move(() => (game.sleep(), "You sleep until morning."));
element("load").onclick = () => move(load);
element("save").onclick = () => attempt(save);

for (const place of Object.keys(content.places)) {
  const button = Object.assign(make("button", "", place), { value: place });
  button.onclick = () => move(() => (game.go(place), `You walk to the ${place}.`));
  element("places").append(button);
}

element("talk").onsubmit = (event) => {
  event.preventDefault();
  element("words").focus();
  const text = element("words").value.trim();
  if (text) move(() => talk(text));
};

element("opening").textContent = content.opening;
element("model").parentElement.hidden = query.has("model") || query.has("endpoint");
if (saves.latest()) {
  element("continue").hidden = false;
  Object.assign(element("enter"), { textContent: "Start anew", className: "" });
}
element("continue").onclick = () => enter(saves.latest());
element("start").onsubmit = (event) => {
  event.preventDefault();
  if (!saves.latest() || confirm("Start anew? Only what you kept with Save will remain.")) enter();
};
