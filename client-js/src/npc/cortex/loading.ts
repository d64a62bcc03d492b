/** Getting a model ready, with its progress in the store. */

import { messageOf, tellingPlayer } from "../errors.js";
import type { Cortex } from "../ports.js";
import { cortexNews } from "../store/reports.js";
import { createThunk, type StoreAccess } from "../store/thunks.js";
import { unlessAborted, withTimeLimit } from "../waiting.js";
import { LOADING_MILLISECONDS } from "./shared.js";

/** `processNPC` does this by itself. Dispatch it early to show a loading screen instead. */
export const loadCortex = createThunk("cortex/load", (cortex: Cortex, store) =>
  load(store, cortex),
);

export async function load(store: StoreAccess, cortex: Cortex, onProgress?: () => void) {
  const { dispatch, getState } = store;
  try {
    await withTimeLimit(
      LOADING_MILLISECONDS,
      "Loading the model",
      [store.signal],
      (signal, restart) => {
        const report = (progress: number) => {
          if (signal.aborted) return; // A download may go on after its turn was cancelled.
          restart();
          onProgress?.();
          dispatch(cortexNews.changed({ status: "loading", progress }));
        };
        if (["idle", "failed"].includes(getState().cortex.status)) report(0);
        return unlessAborted(cortex.init(report), signal);
      },
    ).catch(tellingPlayer("The game's language model could not be loaded."));
  } catch (error) {
    const failed = { status: "failed" as const, error: messageOf(error) };
    dispatch(cortexNews.changed(store.signal.aborted ? { status: "idle" } : failed));
    throw error;
  }
  dispatch(cortexNews.changed({ status: "ready", progress: 1, error: undefined }));
}
