/** Memories in a LanceDB folder, which outlast the process. The Python body reads the same table. */

import { createHash } from "node:crypto";
import { resolve } from "node:path";
import type { Table } from "@lancedb/lancedb";
import { LOADING_MILLISECONDS } from "../npc/cortex/shared.js";
import { messageOf, NpcError, notInstalled } from "../npc/errors.js";
import { type Embedder, identityOf, type MemoryEngine } from "../npc/ports.js";
import type { Memory } from "../npc/records.js";
import { lazily, Queues, unlessAborted, withTimeLimit } from "../npc/waiting.js";
import { createNodeEmbedder } from "./embedder.js";

interface Row {
  position: bigint;
  text: string;
  type: string;
  importance: number;
  scene: string | null;
  npc_id: string | null;
  vector: Iterable<number>;
  _distance: number;
}

const READ = ["position", "text", "type", "importance", "scene"];
// Every write adds a file, and a search opens them all.
const WRITES_BETWEEN_COMPACTIONS = 100;

/** A folder must always be opened with the same embedder. */
export function createLanceMemory(
  path: string,
  embed: Embedder = createNodeEmbedder(),
): MemoryEngine {
  const queues = new Queues();
  const open = lazily(() => openTable(resolve(path), embed));
  const alone = <Result>(work: (table: Table) => Promise<Result>, signal?: AbortSignal) =>
    queues
      .run("", async () => work(await open()), signal)
      .catch((cause: unknown) => {
        throw new NpcError(`Could not use the memories in ${path}: ${messageOf(cause)}`, { cause });
      });

  /** Rows for those that are not yet `known`, with positions after them. */
  async function newRows(
    npcId: string,
    memories: Memory[],
    known: Memory[],
    signal?: AbortSignal,
    vectors = new Map<string, number[]>(),
  ) {
    const identities = new Set(known.map(identityOf));
    const rows = [];
    for (const memory of memories) {
      if (identities.has(identityOf(memory))) continue;
      const { text, type, importance, speakerId, shared, at } = memory;
      rows.push({
        owner: ownerOf(npcId),
        position: BigInt(identities.size),
        text,
        type,
        importance,
        vector: vectors.get(text) ?? (await unlessAborted(embed(text), signal)),
        npc_id: npcId,
        scene: JSON.stringify({ speakerId, shared, at }),
      });
      identities.add(identityOf(memory));
    }
    return rows;
  }

  return {
    async recall(npcId, query, limit, threshold, signal) {
      const vector = await unlessAborted(embed(query), signal);
      return alone(async (table) => {
        const search = table.vectorSearch(vector).distanceType("cosine");
        const nearest = search
          .where(ownedBy(npcId))
          .select([...READ, "_distance"])
          .limit(limit);
        return ((await nearest.toArray()) as Row[])
          .map((row) => ({ ...toMemory(row), similarity: 1 - row._distance }))
          .filter(({ similarity }) => similarity >= threshold);
      }, signal);
    },
    store: (npcId, memories, signal) =>
      alone(async (table) => {
        const rows = await newRows(
          npcId,
          memories,
          (await rowsOf(table, npcId)).map(toMemory),
          signal,
        );
        if (!rows.length) return;
        const { version } = await table.add(rows);
        if (version % WRITES_BETWEEN_COMPACTIONS === 0) await table.optimize();
      }, signal),
    replace: (npcId, memories, signal) =>
      alone(async (table) => {
        const before = await rowsOf(table, npcId, ["vector"]);
        const rows = await newRows(
          npcId,
          memories,
          [],
          signal,
          new Map(before.map((row) => [row.text, [...row.vector]])),
        );
        if (!rows.length) return void (await table.delete(ownedBy(npcId)));
        // One commit, so that a crash leaves the old memories or the new.
        await table
          .mergeInsert(["owner", "position"])
          .whenMatchedUpdateAll()
          .whenNotMatchedInsertAll()
          .whenNotMatchedBySourceDelete({ where: ownedBy(npcId) })
          .execute(rows);
      }, signal),
    all: (npcId) => alone(async (table) => (await rowsOf(table, npcId)).map(toMemory)),
    npcIds: () =>
      alone(async (table) => {
        const rows = (await table.query().select(["npc_id"]).toArray()) as Row[];
        return [...new Set(rows.flatMap((row) => row.npc_id ?? []))].sort();
      }),
  };
}

async function openTable(path: string, embed: Embedder): Promise<Table> {
  const lancedb = await import("@lancedb/lancedb").catch(notInstalled("@lancedb/lancedb"));
  const arrow = await import("apache-arrow").catch(notInstalled("apache-arrow"));
  const database = await lancedb.connect(path, { readConsistencyInterval: 0 });
  if (!(await database.tableNames()).includes("memories")) {
    const { length: width } = await withTimeLimit(
      LOADING_MILLISECONDS,
      "The embedder",
      [],
      (signal) => unlessAborted(embed("How wide is a vector?"), signal),
    );
    const columns = {
      owner: new arrow.Utf8(),
      position: new arrow.Int64(),
      text: new arrow.Utf8(),
      type: new arrow.Utf8(),
      importance: new arrow.Float64(),
      vector: new arrow.FixedSizeList(width, new arrow.Field("item", new arrow.Float32(), true)),
    };
    const fields = Object.entries(columns).map(([name, type]) => new arrow.Field(name, type, true));
    await database.createEmptyTable("memories", new arrow.Schema(fields), { existOk: true });
  }
  const table = await database.openTable("memories");
  const present = (await table.schema()).fields.map(({ name }) => name);
  // The first release's folders lack these.
  const missing = ["npc_id", "scene"].filter((name) => !present.includes(name));
  if (missing.length) {
    await table.addColumns(missing.map((name) => ({ name, valueSql: "CAST(NULL AS string)" })));
  }
  return table;
}

/** A filter is SQL, so only a digest of the id goes into one. */
function ownerOf(npcId: string): string {
  return createHash("sha256").update(npcId).digest("hex");
}

function ownedBy(npcId: string): string {
  return `owner = '${ownerOf(npcId)}'`;
}

async function rowsOf(table: Table, npcId: string, more: string[] = []): Promise<Row[]> {
  const rows = (await table
    .query()
    .where(ownedBy(npcId))
    .select([...READ, ...more])
    .toArray()) as Row[];
  return rows.sort((one, other) => Number(one.position - other.position));
}

function toMemory({ text, type, importance, scene }: Row): Memory {
  return { text, type, importance, ...(JSON.parse(scene ?? "{}") as Partial<Memory>) };
}
