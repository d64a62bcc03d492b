/** Plays steps of scenarios.json on a JavaScript body, and gives what happened at each. */

export async function play(body, memory, { apiUrl, modelUrl, npc, path, steps }) {
  const store = body.createSDKStore();
  const run = (thunk) => store.dispatch(thunk).unwrap();
  const endpoint = body.createOpenAICortex({ url: modelUrl, model: "scripted" });
  const npcId = npc.id;
  let saved;

  const deeds = {
    async say({ during, ...turn }) {
      const seen = { streamed: "" };
      async function complete(prompt, options) {
        seen.prompt = prompt;
        if (during) await take(during);
        return endpoint.complete(prompt, options);
      }
      const [cortex, onSpeech] = [{ ...endpoint, complete }, (words) => (seen.streamed += words)];
      seen.verdict = await run(
        body.processNPC({ ...turn, apiUrl, npcId, path, cortex, memory, onSpeech }),
      );
      return { ...seen, state: store.getState().npc.byId[npcId]?.state ?? null };
    },
    together: (step) => Promise.all(step.steps.map(take)),
    observe: (step) => run(body.observe({ ...step, npcId, memory })),
    forget: (step) => run(body.forget({ ...step, npcId, memory })),
    update: ({ changes }) => store.dispatch(body.updateNPCState({ id: npcId, changes })),
    remove: () => store.dispatch(body.removeNPC(npcId)),
    save: async () => (saved = await run(body.snapshot({ memory }))),
    load: ({ save = saved }) => run(body.restore({ save, memory })),
    exportSoul: () => run(body.exportSoul({ apiUrl, npcId, memory })),
    importSoul: ({ signed }) => run(body.importSoul({ apiUrl, signed, memory })),
  };
  const take = (step) => deeds[step.do](step);

  store.dispatch(body.setNPCInfo(npc));
  const results = [];
  for (const step of steps) results.push(await take(step));
  return JSON.parse(JSON.stringify(results));
}

/** An embedder under which texts are alike when they share words. */
export function bagOfWords(text) {
  const vector = Array(512).fill(0);
  for (const word of text.toLowerCase().match(/\w+/g) ?? []) {
    vector[[...word].reduce((hash, letter) => (hash * 131 + letter.codePointAt(0)) % 509, 7)] += 1;
  }
  return vector;
}
