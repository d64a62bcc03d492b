/** Waiting that can be given up. */

import { cancelled, NpcError, timedOut } from "./errors.js";

const LONGEST_TIMER = 2 ** 31 - 1;

function reasonOf({ reason }: AbortSignal): Error {
  return reason instanceof NpcError ? reason : cancelled();
}

/** Calls `listener` when the signal is aborted, or now if it is. Gives a function that stops this. */
export function onAbort(signal: AbortSignal | undefined, listener: (reason: Error) => void) {
  const tell = () => signal?.aborted && listener(reasonOf(signal));
  tell();
  signal?.addEventListener("abort", tell);
  return () => signal?.removeEventListener("abort", tell);
}

/** Stops waiting, whether or not the work itself can be stopped. */
export function unlessAborted<Result>(work: Result | Promise<Result>, signal?: AbortSignal) {
  return new Promise<Result>((resolve, reject) => {
    const stop = onAbort(signal, reject);
    void Promise.resolve(work).then(resolve, reject).finally(stop);
  });
}

/** The work gets a signal that it must heed, and a function that starts the time again. */
export async function withTimeLimit<Result>(
  milliseconds: number,
  what: string,
  signals: (AbortSignal | undefined)[],
  work: (signal: AbortSignal, restart: (milliseconds?: number) => void) => Promise<Result>,
): Promise<Result> {
  const controller = new AbortController();
  const abort = (reason: Error) => controller.abort(reason);
  const stops = signals.map((signal) => onAbort(signal, abort));
  let timer: ReturnType<typeof setTimeout> | undefined;
  let isOver = false;
  const restart = (limit = milliseconds) => {
    clearTimeout(timer);
    if (isOver) return;
    timer = setTimeout(() => abort(timedOut(what, limit)), Math.min(limit, LONGEST_TIMER));
  };
  restart();
  try {
    controller.signal.throwIfAborted();
    return await work(controller.signal, restart);
  } catch (error) {
    controller.signal.throwIfAborted();
    throw error;
  } finally {
    isOver = true;
    clearTimeout(timer);
    for (const stop of stops) stop();
  }
}

/** Runs work one piece at a time for each key, in the order asked. */
export class Queues {
  private readonly last = new Map<string, Promise<unknown>>();

  /** Work whose signal is aborted before its turn is never begun. */
  run<Result>(key: string, work: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    const before = this.last.get(key);
    const result = unlessAborted(before, signal).then(work);
    const ended: Promise<unknown> = Promise.allSettled([before, result]).then(
      () => this.last.get(key) === ended && this.last.delete(key),
    );
    this.last.set(key, ended);
    return result;
  }
}

/** Loads on first use, and again after a failure or `reset`. */
export function lazily<Value, Given extends unknown[]>(load: (...given: Given) => Promise<Value>) {
  let loading: Promise<Value> | undefined;
  const get = (...given: Given) =>
    (loading ??= load(...given).catch((error: unknown) => {
      loading = undefined;
      throw error;
    }));
  const reset = async () => {
    const before = loading;
    loading = undefined;
    return before?.catch(() => undefined);
  };
  return Object.assign(get, { reset });
}
