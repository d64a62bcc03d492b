import { miniSerializeError, type SerializedError } from "@reduxjs/toolkit";
import { OffhoursError, SOMETHING_WENT_WRONG } from "../rest/errors.js";

/** The body lacks something, or its model, memory or files have failed. */
export class NpcError extends OffhoursError {
  override name = "NpcError";

  constructor(message: string, options: ErrorOptions & { playerMessage?: string } = {}) {
    super(message, options);
    this.playerMessage = options.playerMessage ?? SOMETHING_WENT_WRONG;
  }
}

/** An error as a thunk gives it, in its rejected action and from `.unwrap()`. */
export interface Failure extends SerializedError {
  playerMessage: string;
}

export function toFailure(error: unknown): Failure {
  const playerMessage = (error as Partial<Failure> | null)?.playerMessage ?? SOMETHING_WENT_WRONG;
  return { ...miniSerializeError(error), playerMessage };
}

/** For `.catch`. Gives the error a `playerMessage`, unless it has a better one. */
export function tellingPlayer(playerMessage: string): (cause: unknown) => never {
  return (cause) => {
    if (toFailure(cause).playerMessage !== SOMETHING_WENT_WRONG) throw cause;
    const error = new NpcError(messageOf(cause), { cause, playerMessage });
    throw Object.assign(error, miniSerializeError(cause));
  };
}

export function cancelled(message = "Aborted"): NpcError {
  const error = new NpcError(message, { playerMessage: "Cancelled." });
  return Object.assign(error, { name: "AbortError" });
}

export function timedOut(what: string, milliseconds: number): NpcError {
  const error = new NpcError(`${what} passed its time limit of ${milliseconds / 1000} s.`, {
    playerMessage: "That took too long. Please try again.",
  });
  return Object.assign(error, { name: "TimeoutError" });
}

/** For `import("an-engine").catch(notInstalled("an-engine"))`. The engines are optional peers. */
export function notInstalled(name: string): (cause: unknown) => never {
  return (cause) => {
    throw new NpcError(`Could not load ${name}. Install it: npm install ${name}`, { cause });
  };
}

export function messageOf(error: unknown): string {
  return (error as Partial<Error> | null)?.message ?? String(error);
}

/** What a listener is told of has happened, so its error is logged and cannot pass for a failure. */
export function tell(listener: () => void): void {
  try {
    listener();
  } catch (error) {
    console.error(error);
  }
}
