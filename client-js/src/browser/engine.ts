export interface EngineOptions {
  contextTokens?: number;
  /** With a seed, the same prompt gets the same answer, which suits play-tests. */
  seed?: number;
}
