export const SOMETHING_WENT_WRONG = "Something went wrong. Please try again.";
export const UNREACHABLE = "The game's server cannot be reached.";

/** Anything that this library throws. */
export class OffhoursError extends Error {
  override name = "OffhoursError";
  /** For a game to show its player. */
  playerMessage = SOMETHING_WENT_WRONG;
}

/** The server refused. `code` is stable, and the message names the cause. */
export class ApiError extends OffhoursError {
  override name = "ApiError";

  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
    readonly details?: unknown,
  ) {
    super(message);
    if (status === 429) {
      this.playerMessage = "The game's server is busy. Please try again in a moment.";
    } else {
      this.playerMessage =
        code === "http_error" ? UNREACHABLE : "The game's server could not answer that.";
    }
  }
}

/** No answer came. The request may or may not have been carried out. */
export class UnreachableError extends OffhoursError {
  override name = "UnreachableError";
  override playerMessage = UNREACHABLE;
}

export async function failureOf(response: Response): Promise<OffhoursError> {
  const { status } = response;
  const body = (await response.json().catch(() => null)) as { error?: Partial<ApiError> } | null;
  const { code, message, details } = body?.error ?? {};
  const failure =
    code && message
      ? new ApiError(status, code, message, details)
      : new ApiError(
          status,
          "http_error",
          `Offhours does not answer. Something else at its address gave HTTP ${status}.`,
        );
  // Offhours's own 502 says that a model failed. Any other is a proxy with nothing behind it.
  const isPassing = status === 503 || ([502, 504].includes(status) && !code);
  return isPassing ? new UnreachableError(failure.message, { cause: failure }) : failure;
}
