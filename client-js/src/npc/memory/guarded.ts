/** Any memory engine, with a time limit on each call and with writes that can be taken back. */

import { tellingPlayer } from "../errors.js";
import { identityOf, type MemoryEngine } from "../ports.js";
import type { Memory } from "../records.js";
import { keptFor, type StoreAccess, whileWriting } from "../store/thunks.js";
import { unlessAborted, withTimeLimit } from "../waiting.js";

// The first call may download the embedder. Each memory that is written adds a second.
const MILLISECONDS = 600_000;
const MILLISECONDS_TO_UNDO = 5000;

const keyOf = (npcId: string, memory: Memory) => identityOf(memory) + npcId;

/**
 * Make every call but `recall` inside `whileWriting`. A memory that was taken back is never read
 * again, even if the engine writes it late or cannot remove it.
 */
export class GuardedMemory {
  private readonly withdrawn: Set<string>;

  constructor(
    private readonly access: StoreAccess,
    private readonly engine: MemoryEngine,
    private readonly milliseconds = MILLISECONDS,
  ) {
    this.withdrawn = keptFor(access).withdrawn;
  }

  /** The same engine, for tidying up after a failure. That is brief, and cannot be cancelled. */
  get undoing(): GuardedMemory {
    const access = { ...this.access, signal: new AbortController().signal };
    return new GuardedMemory(access, this.engine, MILLISECONDS_TO_UNDO);
  }

  async recall(npcId: string, query: string, limit: number, threshold: number): Promise<Memory[]> {
    const found = this.call((signal) => this.engine.recall(npcId, query, limit, threshold, signal));
    return this.kept(npcId, await found);
  }

  async all(npcId: string): Promise<Memory[]> {
    const held = await this.call(() => this.engine.all(npcId));
    const kept = this.kept(npcId, held);
    if (kept.length < held.length) await Promise.allSettled([this.replace(npcId, kept)]);
    return kept;
  }

  /** If the engine or `commit` fails, or the caller gives up, none of them is kept. */
  async store(npcId: string, memories: Memory[], commit?: () => void): Promise<void> {
    const added = new Set(memories.map((memory) => keyOf(npcId, memory)));
    for (const memory of await this.all(npcId)) added.delete(keyOf(npcId, memory));
    let storing: Promise<void> | undefined;
    try {
      const store = (signal: AbortSignal) => (storing = this.engine.store(npcId, memories, signal));
      await this.call(store, memories.length);
      commit?.();
    } catch (error) {
      for (const key of added) this.withdrawn.add(key);
      const { undoing } = this;
      const remove = () => Promise.allSettled([undoing.all(npcId)]);
      await remove();
      // An engine that does not heed the signal may yet write them.
      void Promise.allSettled([storing]).then(() => whileWriting(undoing.access, remove));
      throw error;
    }
    for (const key of added) this.withdrawn.delete(key);
  }

  async replace(npcId: string, memories: Memory[]): Promise<void> {
    await this.call((signal) => this.engine.replace(npcId, memories, signal), memories.length);
    for (const memory of memories) this.withdrawn.delete(keyOf(npcId, memory));
  }

  npcIds(): Promise<string[]> {
    return this.call(() => this.engine.npcIds());
  }

  private kept(npcId: string, memories: Memory[]): Memory[] {
    return memories.filter((memory) => !this.withdrawn.has(keyOf(npcId, memory)));
  }

  private call<Result>(work: (signal: AbortSignal) => Promise<Result>, written = 0) {
    const limit = this.milliseconds + written * 1000;
    return withTimeLimit(limit, "The memory engine", [this.access.signal], (signal) =>
      unlessAborted(work(signal), signal),
    ).catch(tellingPlayer("The characters' memories could not be read or saved."));
  }
}
