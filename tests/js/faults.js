/** Counts the steps of a round as it passes them, and makes one of them go wrong. See faults.py. */

const realFetch = globalThis.fetch;

export class Faults {
  constructor(apiUrl) {
    this.begin({});
    globalThis.fetch = async (request, ...rest) => {
      if (!request.url?.startsWith(`${apiUrl}/npcs/`)) return realFetch(request, ...rest);
      try {
        await this.pass("request");
      } catch {
        return new Response("Bad gateway", { status: 500 });
      }
      const response = await realFetch(request, ...rest);
      if (!this.forged) return response;
      const answer = await response.json();
      const verdict = answer.instruction ?? answer;
      if (verdict.signature) Object.assign(verdict, this.forged);
      return Response.json(answer);
    };
  }

  begin({ fault, forged, strike }) {
    Object.assign(this, { fault, forged, strike, passed: [] });
  }

  async pass(name) {
    const step = `${name} ${this.passed.filter((one) => one.startsWith(name)).length + 1}`;
    this.passed.push(step);
    if (step !== this.fault?.at) return;
    if (this.fault.how === "fails") throw new Error(`${step} failed.`);
    this.strike(this.fault.how);
    if (this.fault.how !== "goes stale") await new Promise(() => {});
  }

  before(name, work) {
    return async (...given) => (await this.pass(name), work(...given));
  }

  /** It writes one memory at a time, so that a batch can be left half stored. */
  memory(engine) {
    const store = async (npcId, memories, signal) => {
      for (const memory of memories) {
        await engine.store(npcId, [memory], signal);
        await this.pass("store");
      }
    };
    return { ...engine, recall: this.before("recall", engine.recall), store };
  }
}
