import type { components } from "./schema.js";

export type Schemas = components["schemas"];

/** Switch on `type`, and `data` has its shape. */
export type OffhoursEvent = Schemas["Event"];

/** Seconds to wait for the result, in place of an answer at once. */
export interface Waiting {
  wait?: number;
}
