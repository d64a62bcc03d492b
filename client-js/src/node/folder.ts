/** The NPCs that the commands keep between runs, as the Python body keeps them. */

import { existsSync } from "node:fs";
import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { z } from "zod";
import { messageOf, NpcError } from "../npc/errors.js";
import * as records from "../npc/records.js";
import { createSDKStore } from "../npc/store/index.js";
import { restored } from "../npc/store/npc.js";
import { createLanceMemory } from "./lance.js";

const shape = z.strictObject({ npcs: z.array(records.npc) });

export type Folder = Awaited<ReturnType<typeof openFolder>>;

/** For one process at a time. */
export async function openFolder(path: string) {
  const [store, file] = [createSDKStore(), join(path, "npcs.json")];
  if (existsSync(file)) {
    const { npcs } = records.read(shape, await readJson(file), file);
    const byId = Object.fromEntries(npcs.map((npc) => [npc.npcId, npc]));
    store.dispatch(restored({ byId, activeId: npcs.at(-1)?.npcId ?? null }));
  }
  const save = () => writeJson(file, { npcs: Object.values(store.getState().npc.byId) });
  return { store, memory: createLanceMemory(join(path, "memory")), save };
}

/** UTF-8, with or without a byte order mark. */
export async function readJson(path: string): Promise<unknown> {
  try {
    return JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(await readFile(path)));
  } catch (cause) {
    throw new NpcError(`Cannot read ${path} as JSON in UTF-8: ${messageOf(cause)}`, { cause });
  }
}

/** A crash midway leaves the old file whole. */
export async function writeJson(path: string, value: unknown): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  await writeFile(`${path}.part`, `${JSON.stringify(value, null, 2)}\n`);
  await rename(`${path}.part`, path);
}
