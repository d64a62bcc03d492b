/** What every thunk of the body shares: its errors, its cancelling and its queues. */

import {
  type AsyncThunk,
  createAsyncThunk,
  isAsyncThunkAction,
  type ThunkAction,
  type ThunkDispatch,
  type UnknownAction,
} from "@reduxjs/toolkit";
import { cancelled, type Failure, toFailure } from "../errors.js";
import { onAbort, Queues } from "../waiting.js";
import type { SDKState } from "./index.js";

type Dispatch = ThunkDispatch<SDKState, unknown, UnknownAction>;
type Asking<Answer> = { abort(): void; unwrap(): Promise<Answer> };
type Config = { state: SDKState; serializedErrorType: Failure };

export interface StoreAccess {
  dispatch: Dispatch;
  getState: () => SDKState;
  /** Aborted when the caller gives up. */
  signal: AbortSignal;
}

/**
 * Redux Toolkit's own `abort` rejects at once, whatever the work has done or goes on to do. Here it
 * only aborts the signal, so that a rejection always means that the work has stopped and is undone.
 */
export function createThunk<Result, Given>(
  type: string,
  work: (given: Given, store: StoreAccess & { requestId: string }) => Promise<Result>,
): AsyncThunk<Result, Given, Config> {
  const thunk = createAsyncThunk<Result, Given, Config & { extra: AbortSignal }>(
    type,
    (given, { dispatch, getState, requestId, extra: signal }) =>
      work(given, { dispatch, getState, requestId, signal }),
    { serializeError: toFailure },
  );
  const create =
    (given: Given & undefined, { signal }: { signal?: AbortSignal } = {}) =>
    (dispatch: Dispatch, getState: () => SDKState) => {
      const controller = new AbortController();
      const stop = onAbort(signal, (reason) => controller.abort(reason));
      const running = thunk(given)(
        pastListeners(dispatch, getState) as never,
        getState,
        controller.signal,
      );
      running.then(stop, stop);
      return Object.assign(running, { abort: (why?: string) => controller.abort(cancelled(why)) });
    };
  return Object.assign(create, thunk);
}

/** In a game's own store, a listener's error comes out of `dispatch` after the action has happened. */
function pastListeners(dispatch: Dispatch, getState: () => SDKState) {
  return (action: UnknownAction) => {
    const before = getState();
    try {
      return dispatch(action);
    } catch (error) {
      const hasHappened = getState() !== before || isAsyncThunkAction(action);
      if (!hasHappened || typeof action === "function") throw error;
      console.error(error);
      return action;
    }
  };
}

/** The answer to a call of `sdkApi`, which ends when its caller is cancelled. */
export function answerTo<Answer>(
  { dispatch, signal }: StoreAccess,
  call: (...given: never[]) => Asking<Answer>,
): Promise<Answer> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const asking = dispatch(call as ThunkAction<Asking<Answer>, SDKState, unknown, UnknownAction>);
    const stop = onAbort(signal, (reason) => {
      reject(reason);
      asking.abort();
    });
    void asking.unwrap().then(resolve, reject).finally(stop);
  });
}

const perStore = new WeakMap<object, { queues: Queues; withdrawn: Set<string> }>();

/** `withdrawn` names each memory that a failed write may have left in an engine. */
export function keptFor({ getState }: StoreAccess) {
  const own = perStore.get(getState) ?? { queues: new Queues(), withdrawn: new Set<string>() };
  perStore.set(getState, own);
  return own;
}

/** An NPC takes one turn at a time, in the order asked. */
export function inTurn<Result>(store: StoreAccess, npcId: string, work: () => Promise<Result>) {
  return keptFor(store).queues.run(`turn ${npcId}`, work, store.signal);
}

/** State and memories change together, so that a save never has half a turn. */
export function whileWriting<Result>(store: StoreAccess, work: () => Promise<Result>) {
  return keptFor(store).queues.run("writing", work, store.signal);
}
