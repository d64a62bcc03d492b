import { combineReducers, configureStore } from "@reduxjs/toolkit";
import { tell } from "../errors.js";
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

export function createSDKStore() {
  const store = configureStore({
    reducer,
    // These checks walk the whole state on every action, and speech brings one for each word.
    middleware: (defaults) =>
      defaults({ serializableCheck: false, immutableCheck: false }).concat(sdkApi.middleware),
    // Actions carry the API key.
    devTools: false,
  });
  const subscribe = (listener: () => void) => store.subscribe(() => tell(listener));
  return { ...store, subscribe };
}
