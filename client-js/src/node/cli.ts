#!/usr/bin/env node
/** The `offhours-client` command. */

import { createInterface } from "node:readline";
import { parseArgs } from "node:util";
import { messageOf } from "../npc/errors.js";
import * as body from "../npc/index.js";
import { jsonObject, read } from "../npc/records.js";
import { findNpc } from "../npc/store/npc.js";
import { createNodeCortex } from "./cortex.js";
import { createNodeEmbedder } from "./embedder.js";
import { type Folder, openFolder, readJson, writeJson } from "./folder.js";

const USAGE = `Talk to the NPCs of an Offhours server, on a local model.

  offhours-client npc ID [--persona TEXT] [--ruleset ID] [--state JSON] [--say TEXT]...
  offhours-client soul export ID FILE | soul verify FILE | soul import FILE [--as ID]
  offhours-client ghost SUITE

  --url, --key   the server and its key (default: OFFHOURS_URL, OFFHOURS_API_KEY)
  --folder       where NPCs are kept (default: npcs)
  --model        an alias such as smollm2-135m, a GGUF file, or an endpoint's model
  --endpoint     an OpenAI-compatible URL; the key is OPENAI_API_KEY
  --seed         makes a local model's answers repeatable`;

function readArguments() {
  const text = { type: "string" } as const;
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      url: { ...text, default: process.env.OFFHOURS_URL || "http://127.0.0.1:8080" },
      key: text,
      folder: { ...text, default: "npcs" },
      model: text,
      endpoint: text,
      seed: text,
      persona: text,
      ruleset: text,
      as: text,
      state: { ...text, default: "{}" },
      say: { ...text, multiple: true },
      help: { type: "boolean", short: "h" },
    },
  });
  const server = { apiUrl: values.url, apiKey: values.key ?? process.env.OFFHOURS_API_KEY };
  return { ...values, positionals, server };
}

type Options = ReturnType<typeof readArguments>;

function cortexFrom({ endpoint, model, seed }: Options): body.Cortex {
  if (!endpoint) return createNodeCortex(model, { seed: seed ? Number(seed) : undefined });
  if (!model) throw new body.NpcError("--endpoint needs --model, the name of a model there.");
  return body.createOpenAICortex({ url: endpoint, model, key: process.env.OPENAI_API_KEY });
}

/** A model's words must not drive the terminal. */
function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, " ");
}

async function load({ store }: Folder, cortex: body.Cortex): Promise<void> {
  const unsubscribe = store.subscribe(() => {
    const { status, progress } = store.getState().cortex;
    const line = status === "loading" ? `Loading the model... ${Math.round(progress * 100)}%` : "";
    if (process.stderr.isTTY) process.stderr.write(`\r${line.padEnd(30)}\r`);
  });
  await store.dispatch(body.loadCortex(cortex)).unwrap().finally(unsubscribe);
}

async function talk(folder: Folder, id: string, options: Options): Promise<void> {
  const { store, memory } = folder;
  const kept = findNpc(store.getState().npc, id);
  const state = { ...kept?.state, ...read(jsonObject, JSON.parse(options.state), "--state") };
  // With no persona it may be a stored one. If it is not, the mind warns of that.
  const persona = options.persona ?? kept?.persona ?? {};
  store.dispatch(
    body.setNPCInfo({
      id,
      persona,
      state,
      rulesetId: options.ruleset ?? kept?.rulesetId,
      history: kept?.history,
    }),
  );
  // A server that is down is told of before a model is downloaded.
  await store.dispatch(body.sdkApi.endpoints.getStatus.initiate(options.server)).unwrap();
  const cortex = cortexFrom(options);
  await load(folder, cortex);
  for await (const text of options.say ?? createInterface({ input: process.stdin })) {
    if (!text.trim()) continue;
    const turn = body.processNPC({ ...options.server, text, cortex, memory });
    const { speech, action, reason, warnings } = await store.dispatch(turn).unwrap();
    await folder.save();
    if (speech) console.log(`${id}: ${printable(speech)}`);
    if (action) console.log(`[action] ${JSON.stringify(action)}`);
    if (reason) console.log(`[blocked] ${printable(reason)}`);
    for (const warning of warnings) console.error(`[warning] ${printable(warning)}`);
  }
  await cortex.dispose?.();
}

async function ghost(folder: Folder, file: string, options: Options): Promise<void> {
  const { store, memory } = folder;
  const [suite, cortex] = [(await readJson(file)) as body.Suite, cortexFrom(options)];
  let shown = 0;
  store.subscribe(() => {
    const { results, total } = store.getState().ghost;
    for (const { observation, failures, verdict } of results.slice(shown)) {
      console.log(`${++shown}/${total} ${failures.length ? "FAILED" : "ok"}: ${observation}`);
      const lines = failures.length ? [...failures, `Answer: ${verdict.dialogue}`] : [];
      for (const line of lines) console.log(`    ${printable(line)}`);
    }
  });
  const kept = store.getState().npc.activeId ? memory : undefined;
  const scratch = body.createInMemory(createNodeEmbedder());
  const run = body.runGhost({ ...options.server, suite, cortex, memory: kept, scratch });
  const { results, total, status } = await store.dispatch(run).unwrap();
  console.log(`${results.filter(({ failures }) => !failures.length).length} of ${total} passed.`);
  process.exitCode = status === "passed" ? 0 : 1;
  await cortex.dispose?.();
}

async function soul(
  { store, memory, save }: Folder,
  { server, ...options }: Options,
): Promise<string> {
  const [, verb, first, file] = options.positionals;
  if (verb === "export" && first && file) {
    await writeJson(
      file,
      await store.dispatch(body.exportSoul({ ...server, npcId: first, memory })).unwrap(),
    );
    return `Exported ${first} to ${file}.`;
  }
  if (!first || (verb !== "verify" && verb !== "import")) throw new body.NpcError(USAGE);
  const given = { ...server, signed: await readJson(first) };
  if (verb === "verify") {
    const { npcId, memories } = await store.dispatch(body.verifySoul(given)).unwrap();
    return `Verified the soul of ${npcId}. Memories: ${memories.length}.`;
  }
  const id = await store
    .dispatch(body.importSoul({ ...given, memory, npcId: options.as }))
    .unwrap();
  await save();
  return `Imported ${id}.`;
}

async function main(): Promise<void> {
  const options = readArguments();
  const [command, subject] = options.positionals;
  if (options.help) return console.log(USAGE);
  const folder = await openFolder(options.folder);
  if (command === "npc" && subject) return talk(folder, subject, options);
  if (command === "ghost" && subject) return ghost(folder, subject, options);
  if (command === "soul") return console.log(await soul(folder, options));
  throw new body.NpcError(USAGE);
}

// LanceDB would otherwise warn that it is making a new table.
process.env.LANCEDB_LOG ??= "error";
await main().catch((error: unknown) => {
  console.error(`offhours-client: ${messageOf(error)}`);
  process.exit(1);
});
