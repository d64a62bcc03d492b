/** Finding a model's file. The cache is the one that a server on this machine uses. */

import { existsSync, readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import envPaths from "env-paths";
import { ALIASES, hubUrl } from "../npc/cortex/aliases.js";
import type { Loading } from "../npc/cortex/shared.js";
import { messageOf, NpcError, notInstalled } from "../npc/errors.js";

export function cacheDir(): string {
  const usual =
    process.getuid?.() === 0 ? "/var/cache/offhours" : envPaths("offhours", { suffix: "" }).cache;
  return process.env.OFFHOURS_CACHE_DIR || usual;
}

export async function findWeights(model: string, { report, signal }: Loading): Promise<string> {
  if (existsSync(model)) return resolve(model);
  const directory = join(cacheDir(), "models");
  const alias = ALIASES.get(model.toLowerCase());
  const stem = `${alias?.checkpoint.replace("/", "--")}.`;
  const kept = existsSync(directory) ? readdirSync(directory) : [];
  const converted = kept.find((name) => name.startsWith(stem) && name.endsWith(".gguf"));
  if (converted) return join(directory, converted);

  const gguf = alias?.gguf ?? model;
  if (!/^\w[\w.-]*\/\w[\w.-]*\/.+\.gguf$/.test(gguf)) {
    throw new NpcError(
      `The model ${model} is neither a file, nor a hub's owner/repo/file.gguf, nor one of ${[...ALIASES.keys()].join(", ")}.`,
    );
  }
  const { resolveModelFile } = await import("node-llama-cpp").catch(notInstalled("node-llama-cpp"));
  return resolveModelFile(hubUrl(gguf), {
    directory,
    cli: false,
    onProgress: ({ downloadedSize, totalSize }) => report(downloadedSize / (totalSize || Infinity)),
    signal,
  }).catch((cause: unknown) => {
    const wayOut = alias
      ? ` The server's \`offhours fetch-model ${alias.checkpoint}\` makes one.`
      : "";
    throw new NpcError(`huggingface.co did not give ${gguf} (${messageOf(cause)}).${wayOut}`, {
      cause,
    });
  });
}
