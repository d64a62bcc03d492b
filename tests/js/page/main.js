import wasmUrl from "@wllama/wllama/esm/wasm/wllama.wasm?url";
import * as body from "offhours-client/browser";
import { play } from "../play.js";

window.play = (given) => play(body, body.createOramaMemory, given);

window.greet = async (apiUrl, model) => {
  const [store, progress] = [body.createSDKStore(), []];
  const cortex = body.createBrowserCortex(model, { wasmUrl, seed: 1 });
  await cortex.init((share) => progress.push(share));
  store.dispatch(body.setNPCInfo({ id: "brom", persona: "Brom, a gruff guard." }));
  const turn = { apiUrl, cortex, text: "Good morning.", turnId: "t1" };
  const cut = store.dispatch(body.processNPC({ ...turn, onSpeech: () => cut.abort() }));
  if (!(await cut).meta.aborted) throw new Error("It was not cancelled in mid-line.");
  const verdict = await store.dispatch(body.processNPC(turn)).unwrap();
  const keys = await (await fetch(`${apiUrl}/.well-known/jwks.json`)).json();
  return [verdict.speech, await body.verifyVerdict(verdict, keys), progress];
};
