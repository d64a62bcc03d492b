import { OffhoursError } from "../rest/errors.js";

/** The body lacks something, or its model, memory or files have failed. */
export class NpcError extends OffhoursError {
  override name = "NpcError";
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
