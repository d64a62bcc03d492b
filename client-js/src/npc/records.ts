/** The shapes of the body's data. Saves, souls and suites are checked against them as they are read. */

import { z } from "zod";
import { NpcError } from "./errors.js";

export const jsonObject = z.record(z.string(), z.unknown());
export const persona = z.union([z.string(), jsonObject]);

export const gameTime = z.strictObject({
  /** Day 1 is a Monday. */
  day: z.int().min(1),
  time: z.string().regex(/^([01]?\d|2[0-3]):[0-5]\d$/, "Times run from 00:00 to 23:59"),
  label: z.string().optional(),
});

export const speaker = z.strictObject({
  id: z.string().min(1),
  name: z.string().optional(),
  kind: z.enum(["player", "npc", "event"]).default("player"),
});

export const memory = z.strictObject({
  text: z.string(),
  type: z.string().default("observation"),
  importance: z.number().default(0.5),
  /** Whom it came from. Unless it is `shared`, it is recalled for them alone. */
  speakerId: z.string().optional(),
  shared: z.boolean().optional(),
  at: gameTime.optional(),
});

const line = z.strictObject({
  /** `npc` for its own lines, and `player` for those that it hears. */
  speaker: z.enum(["player", "npc"]),
  text: z.string(),
  /** Whom the exchange was with. */
  partner: speaker.optional(),
  action: jsonObject.optional(),
  /** The NPC said it as the rules refused its action. */
  refused: z.boolean().optional(),
});

export const identity = z.strictObject({
  npcId: z.string(),
  persona: persona.nullable(),
  state: jsonObject,
  rulesetId: z.string().nullable(),
});

export const npc = identity.extend({
  history: z.array(line).default([]),
  lastAction: jsonObject.nullable().default(null),
  blockReason: z.string().nullable().default(null),
});

export type JsonObject = z.infer<typeof jsonObject>;
export type Persona = z.infer<typeof persona>;
export type GameTime = z.infer<typeof gameTime>;
export type Speaker = z.input<typeof speaker>;
export type Memory = z.infer<typeof memory> & { similarity?: number };
export type Line = z.infer<typeof line>;
export type Npc = z.infer<typeof npc>;

/** For something that happens, which nobody says. */
export const EVENT: Speaker = { id: "event", kind: "event" };

export function read<Shape extends z.ZodType>(shape: Shape, value: unknown, what: string) {
  const result = shape.safeParse(value);
  if (result.success) return result.data;
  const { path = [], message = "" } = result.error.issues[0] ?? {};
  throw new NpcError(
    `${what} is not valid${path.length ? ` at ${path.join(".")}` : ""}: ${message}.`,
  );
}
