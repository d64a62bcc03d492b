/** The village's world: its clock, the player's purse, and what follows from each verdict. */

import * as body from "offhours-client/npc";
import content from "../village.json";

export { content };

const DAY = 24 * 60;

export function toMinutes(time) {
  const [hour, minute] = time.split(":").map(Number);
  return hour * 60 + minute;
}

function timeAt(minutes) {
  const time = [Math.floor((minutes % DAY) / 60), minutes % 60]
    .map((part) => String(part).padStart(2, "0"))
    .join(":");
  const [, label] = Object.entries(content.partsOfDay).findLast(([start]) => start <= time);
  return { day: Math.floor(minutes / DAY) + 1, time, label };
}

function fill(template, details) {
  return template.replace(/\{(\w+)\}/g, (_, name) => details[name]);
}

export class Game {
  store = body.createSDKStore();

  constructor({ apiUrl, cortex, memory, timeoutMs, player }) {
    Object.assign(this, { apiUrl, cortex, memory, timeoutMs });
    const { place, time, purse } = content.start;
    this.world = { player, place, minutes: toMinutes(time), purse, rumours: [] };
  }

  run(thunk, signal) {
    const running = this.store.dispatch(thunk);
    signal?.addEventListener("abort", () => running.abort());
    return running.unwrap();
  }

  /** A shipped game would hold a token, and its rulesets would be on the server already. */
  async begin() {
    for (const [rulesetId, rules] of Object.entries(content.rulesets)) {
      await this.run(body.putRuleset({ apiUrl: this.apiUrl, rulesetId, ...rules }));
    }
    // Over plain HTTP a browser cannot check signatures, and the keys could not be trusted anyway.
    if (isSecureContext) {
      const signal = AbortSignal.timeout(this.timeoutMs);
      this.keys = await (await fetch(`${this.apiUrl}/.well-known/jwks.json`, { signal })).json();
    }
    for (const [id, { persona, state, rulesetId }] of Object.entries(content.npcs)) {
      this.store.dispatch(body.setNPCInfo({ id, persona, state, rulesetId }));
    }
    await this.run(body.loadCortex(this.cortex));
  }

  get now() {
    return timeAt(this.world.minutes);
  }

  get npcHere() {
    return content.places[this.world.place].npc;
  }

  isOpen(npcId) {
    const [opens, closes] = content.npcs[npcId].hours;
    return opens <= this.now.time && this.now.time < closes;
  }

  stateOf(npcId) {
    return this.store.getState().npc.byId[npcId].state;
  }

  go(place) {
    this.world.place = place;
    this.world.minutes += content.minutesPerTurn;
  }

  wait() {
    this.world.minutes += 120;
  }

  sleep() {
    this.world.minutes += DAY - ((this.world.minutes - toMinutes(content.start.time)) % DAY);
  }

  /** Gives the verdict, and what the player sees happen. If it throws, nothing has happened. */
  async say(npcId, text, { onSpeech, signal }) {
    const { apiUrl, cortex, memory, keys, timeoutMs, now, world } = this;
    await this.#deliverRumours(signal);
    // The rules see only the NPC's state, so the purse is lent to it for each turn.
    const changes = { open: this.isOpen(npcId), customer: world.purse };
    this.store.dispatch(body.updateNPCState({ id: npcId, changes }));
    const turn = { npcId, text, speaker: { id: "player", name: world.player }, now, onSpeech };
    const verdict = await this.run(
      body.processNPC({ ...turn, apiUrl, cortex, memory, keys, timeoutMs, signal }),
    );
    // The NPC's side is committed. Nothing below waits, so the player's side cannot be lost.
    world.purse = this.stateOf(npcId).customer;
    world.minutes += content.minutesPerTurn;
    if (!verdict.action) return { verdict };
    const { shown, gossip } = content.outcomes[verdict.action.type];
    const details = { player: world.player, ...verdict.action.payload };
    this.#startRumour(fill(gossip, details), content.gossipGoesTo, npcId);
    return { verdict, outcome: fill(shown, details) };
  }

  hunt() {
    const { hunt } = content;
    if (this.stateOf(hunt.npc)[hunt.flag]) return hunt.over;
    this.world.minutes += hunt.minutes;
    if (!this.world.purse.bag[hunt.needs]) return hunt.lost;
    this.store.dispatch(body.updateNPCState({ id: hunt.npc, changes: { [hunt.flag]: true } }));
    this.#startRumour(fill(hunt.news, this.world), Object.keys(content.npcs));
    return hunt.won;
  }

  /** Call it between rounds. */
  async save() {
    const npcs = await this.run(body.snapshot({ memory: this.memory }));
    return { world: structuredClone(this.world), npcs };
  }

  async load({ world, npcs }) {
    await this.run(body.restore({ save: npcs, memory: this.memory }));
    this.world = { rumours: [], ...structuredClone(world) };
  }

  /** With no teller, it is something that everyone saw. */
  #startRumour(text, listeners, teller = "") {
    const { rumours, minutes } = this.world;
    for (const npcId of listeners) {
      if (npcId !== teller) rumours.push({ npcId, text, teller, minutes });
    }
  }

  /** Remembering can fail, so it is done before the next round, and not after a trade. */
  async #deliverRumours(signal) {
    const { rumours } = this.world;
    while (rumours.length) {
      const [{ npcId, text, teller, minutes }] = rumours;
      const source = teller
        ? { speaker: { id: teller, name: content.npcs[teller]?.name, kind: "npc" } }
        : { importance: 1 };
      const rumour = { npcId, text, now: timeAt(minutes), ...source };
      await this.run(body.observe({ ...rumour, memory: this.memory }), signal);
      rumours.shift();
    }
  }
}
