/** The village's world: its clock, the player's purse, and what follows from each verdict. */

import * as body from "offhours-client/npc";
import content from "../village.json";

export { content };

const DAY = 24 * 60;

export function toMinutes(time) {
  const [hour, minute] = time.split(":").map(Number);
  return hour * 60 + minute;
}

function fill(template, details) {
  return template.replace(/\{(\w+)\}/g, (_, name) => details[name]);
}

export class Game {
  store = body.createSDKStore();

  constructor({ apiUrl, cortex, memory, player }) {
    Object.assign(this, { apiUrl, cortex, memory });
    const { place, time, purse } = content.start;
    this.world = { player, place, minutes: toMinutes(time), purse };
  }

  run(thunk) {
    return this.store.dispatch(thunk).unwrap();
  }

  /** A shipped game would hold a token, and its rulesets would be on the server already. */
  async begin() {
    for (const [rulesetId, rules] of Object.entries(content.rulesets)) {
      await this.run(body.putRuleset({ apiUrl: this.apiUrl, rulesetId, ...rules }));
    }
    this.keys = await (await fetch(`${this.apiUrl}/.well-known/jwks.json`)).json();
    for (const [id, { persona, state, rulesetId }] of Object.entries(content.npcs)) {
      this.store.dispatch(body.setNPCInfo({ id, persona, state, rulesetId }));
    }
    await this.run(body.loadCortex(this.cortex));
  }

  get now() {
    const minutes = this.world.minutes % DAY;
    const time = [Math.floor(minutes / 60), minutes % 60]
      .map((part) => String(part).padStart(2, "0"))
      .join(":");
    const [, label] = Object.entries(content.partsOfDay).findLast(([start]) => start <= time);
    return { day: Math.floor(this.world.minutes / DAY) + 1, time, label };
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

  /** Gives the verdict, and what the player sees happen. */
  async say(npcId, text, onSpeech) {
    const { apiUrl, cortex, memory, now, world } = this;
    // The rules see only the NPC's state, so the purse is lent to it for each turn.
    const changes = { open: this.isOpen(npcId), customer: world.purse };
    this.store.dispatch(body.updateNPCState({ id: npcId, changes }));
    const speaker = { id: "player", name: world.player };
    const verdict = await this.run(
      body.processNPC({ apiUrl, npcId, text, cortex, memory, speaker, now, onSpeech }),
    );
    world.minutes += content.minutesPerTurn;
    if (!verdict.valid) return { verdict, outcome: verdict.reason };
    const { action } = await body.verifyVerdict(verdict, this.keys);
    if (!action) return { verdict };

    world.purse = this.stateOf(npcId).customer;
    const { shown, gossip } = content.outcomes[action.type];
    const details = { player: world.player, ...action.payload };
    const teller = { id: npcId, name: content.npcs[npcId].name, kind: "npc" };
    for (const listener of content.gossipGoesTo.filter((id) => id !== npcId)) {
      await this.run(
        body.observe({
          npcId: listener,
          text: fill(gossip, details),
          memory,
          speaker: teller,
          now,
        }),
      );
    }
    return { verdict, outcome: fill(shown, details) };
  }

  async hunt() {
    const { hunt } = content;
    if (this.stateOf(hunt.npc)[hunt.flag]) return hunt.over;
    this.world.minutes += hunt.minutes;
    if (!this.world.purse.bag[hunt.needs]) return hunt.lost;
    this.store.dispatch(body.updateNPCState({ id: hunt.npc, changes: { [hunt.flag]: true } }));
    const news = {
      text: fill(hunt.news, this.world),
      memory: this.memory,
      now: this.now,
      importance: 1,
    };
    for (const npcId of Object.keys(content.npcs)) await this.run(body.observe({ npcId, ...news }));
    return hunt.won;
  }

  async save() {
    return { world: this.world, npcs: await this.run(body.snapshot({ memory: this.memory })) };
  }

  async load({ world, npcs }) {
    await this.run(body.restore({ save: npcs, memory: this.memory }));
    this.world = world;
  }
}
