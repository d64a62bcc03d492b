/** Runs work one piece at a time for each key, in the order asked. */
export class Queues {
  private readonly last = new Map<string, Promise<unknown>>();

  run<Result>(key: string, work: () => Promise<Result>): Promise<Result> {
    const result = (this.last.get(key) ?? Promise.resolve()).then(work);
    const ended: Promise<unknown> = result
      .catch(() => undefined)
      .then(() => this.last.get(key) === ended && this.last.delete(key));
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
