import { chooseEngines } from "./engines.js";
import { content, Game, toMinutes } from "./game.js";

const SAVE = "village-save";
const element = (id) => document.getElementById(id);

let game;

function make(tag, className, text) {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function tell(kind, text, name = "") {
  const line = make("p", kind, text);
  line.dataset.name = name;
  element("log").append(line);
  line.scrollIntoView({ block: "end" });
  return line;
}

function draw() {
  const { now, world, npcHere } = game;
  const npc = content.npcs[npcHere];
  const isOpen = Boolean(npc) && game.isOpen(npcHere);
  Object.assign(document.body.dataset, { part: now.label, place: world.place });
  // The sun crosses from 06:00 to 22:00, and the moon in the hours between.
  const sinceDawn = (toMinutes(now.time) + 18 * 60) % (24 * 60);
  const course = sinceDawn < 960 ? sinceDawn / 960 : (sinceDawn - 960) / 480;
  element("sun").style.translate =
    `${60 + course * 680}px ${130 - Math.sin(course * Math.PI) * 95}px`;
  element("clock").textContent = `Day ${now.day} · ${now.time}`;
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
  const bag = Object.entries(world.purse.bag).map(([item, count]) => `${count} × ${item}`);
  element("purse").replaceChildren(
    ...[`${world.purse.gold} gold`, ...bag].map((text) => make("li", "", text)),
  );
  element("hunt").hidden = world.place !== content.hunt.place;
  const absence = npc ? `${npc.name} is abed until ${npc.hours[0]}` : "There is nobody to talk to";
  element("words").placeholder = isOpen ? `Say something to ${npc.name}` : absence;
  element("words").disabled = element("say").disabled = !isOpen;
}

/** One thing at a time. What it gives, or what went wrong, is told to the player. */
async function act(deed) {
  element("controls").disabled = true;
  try {
    const news = await deed();
    if (news) tell("news", news);
  } catch (error) {
    tell("news trouble", error.message);
  }
  element("controls").disabled = false;
  draw();
}

async function talk(text) {
  const { npcHere } = game;
  tell("player", text, game.world.player);
  const line = tell("npc thinking", "", content.npcs[npcHere].name);
  try {
    const { verdict, outcome } = await game.say(npcHere, text, (words) => {
      line.textContent += words;
      line.scrollIntoView({ block: "end" });
    });
    // The mind's cleaned words are the final ones.
    line.textContent = verdict.speech || "…";
    line.classList.replace("thinking", verdict.valid ? "signed" : "refused");
    element("words").value = "";
    return outcome;
  } catch (error) {
    line.remove();
    throw error;
  }
}

const deeds = {
  hunt: () => game.hunt(),
  wait: () => (game.wait(), "Two hours pass."),
  sleep: () => (game.sleep(), "You sleep until morning."),
  async save() {
    localStorage.setItem(SAVE, JSON.stringify(await game.save()));
    return "Saved.";
  },
  async load() {
    if (!localStorage.getItem(SAVE)) return "Nothing has been saved.";
    await game.load(JSON.parse(localStorage.getItem(SAVE)));
    element("log").replaceChildren();
    return "Loaded.";
  },
};

for (const [id, deed] of Object.entries(deeds)) element(id).onclick = () => act(deed);

for (const place of Object.keys(content.places)) {
  const button = Object.assign(make("button", "", place), { type: "button", value: place });
  button.onclick = () => act(() => (game.go(place), `You walk to the ${place}.`));
  element("places").append(button);
}

element("talk").onsubmit = async (event) => {
  event.preventDefault();
  const text = element("words").value.trim();
  if (text) await act(() => talk(text));
  element("words").focus();
};

element("opening").textContent = content.opening;
element("gate").showModal();
element("gate").oncancel = (event) => event.preventDefault();
element("start").onsubmit = async (event) => {
  event.preventDefault();
  element("enter").disabled = true;
  const player = element("name").value.trim();
  game = new Game({ apiUrl: location.origin, player, ...chooseEngines(element("model").value) });
  game.store.subscribe(() => (element("progress").value = game.store.getState().cortex.progress));
  try {
    await game.begin();
    element("gate").close();
    await act(() => content.opening);
  } catch (error) {
    element("problem").textContent = error.message;
    element("enter").disabled = false;
  }
};
