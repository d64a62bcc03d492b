import {
  combineReducers,
  configureStore,
  createAsyncThunk,
  type ThunkDispatch,
  type UnknownAction,
} from "@reduxjs/toolkit";
import { Queues } from "../waiting.js";
import { sdkApi } from "./api.js";
import { directiveSlice } from "./directive.js";
import { npcSlice } from "./npc.js";
import { bridgeNews, cortexNews, ghostNews, memoryNews, soulNews } from "./reports.js";

/** For a game that has a store of its own. Add `sdkApi.middleware` too. */
export const sdkReducers = {
  npc: npcSlice.reducer,
  directive: directiveSlice.reducer,
  memory: memoryNews.reducer,
  cortex: cortexNews.reducer,
  bridge: bridgeNews.reducer,
  soul: soulNews.reducer,
  ghost: ghostNews.reducer,
  sdkApi: sdkApi.reducer,
};

const reducer = combineReducers(sdkReducers);

export type SDKState = ReturnType<typeof reducer>;
export type SDKStore = ReturnType<typeof createSDKStore>;

export interface StoreAccess {
  dispatch: ThunkDispatch<SDKState, unknown, UnknownAction>;
  getState: () => SDKState;
}

export function createSDKStore() {
  return configureStore({
    reducer,
    // These checks walk the whole state on every action, and speech brings one for each word.
    middleware: (defaults) =>
      defaults({ serializableCheck: false, immutableCheck: false }).concat(sdkApi.middleware),
    // Actions carry the API key.
    devTools: false,
  });
}

export const createThunk = createAsyncThunk.withTypes<{ state: SDKState }>();

const queues = new WeakMap<object, Queues>();

function queuesOf({ getState }: StoreAccess): Queues {
  const own = queues.get(getState) ?? new Queues();
  queues.set(getState, own);
  return own;
}

/** An NPC takes one turn at a time, in the order asked. */
export function inTurn<Result>(store: StoreAccess, npcId: string, work: () => Promise<Result>) {
  return queuesOf(store).run(`turn ${npcId}`, work);
}

/** State and memories change together, so that a save never has half a turn. */
export function whileWriting<Result>(store: StoreAccess, work: () => Promise<Result>) {
  return queuesOf(store).run("writing", work);
}
