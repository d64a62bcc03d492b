/** The spoken words in an output that is still being written. The verdict's `speech` is final. */

import type { Schemas } from "../../rest/types.js";

const THOUGHT = /<think\w*>.*?(?:<\/think\w*>|$)/gs;
// Up to the closing quote, the end of the text, or an escape that is only half written.
const DIALOGUE = /"dialogue"\s*:\s*"((?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*)("?)/;
const DIRECTION = /\*[^*]*(?:\*|$)|\[[^\]]*(?:\]|$)/g;
const ANOTHERS_LINE = /(?<=\S)\s*\n.*|(?<=[.!?]) +(?:The player|[A-Z]\w*):.*/s;
const OWN_LABEL = /^[A-Z][\w']*: */;
const UNFINISHED_WORD = /[A-Za-z'\ud800-\udbff]+$/;
const ACTION =
  /"action"\s*:\s*(?:(null)|\{\s*(?:"intent"\s*:\s*"[^"]*"\s*,\s*)?"type"\s*:\s*"([^"]*)")?/g;

/** While it may, its words could claim something that the rules then refuse. */
export function mayAct(
  output: string,
  { constraints, idleActions }: Schemas["Inference"],
): boolean {
  const actions = [...output.replace(THOUGHT, "").matchAll(ACTION)];
  if (actions.length) {
    return !actions.every(([, isNull, name = ""]) => isNull ?? idleActions?.includes(name));
  }
  return !constraints.jsonSchema || "action" in Object(constraints.jsonSchema.properties);
}

export function spokenSoFar(output: string): string {
  let text = output.replace(THOUGHT, "").trimStart();
  const [, written, closingQuote] = DIALOGUE.exec(text) ?? [];
  if (written !== undefined) {
    // Models often break a line inside a string, which JSON does not allow.
    const escaped = written.replace(/\p{Cc}/gu, (control) => (control === "\n" ? "\\n" : " "));
    text = (JSON.parse(`"${escaped}"`) as string) + (closingQuote ? " " : "");
  } else if (/^[`<]|\{/.test(text)) {
    return "";
  }
  // The last word is held back, since it may turn out to be a label such as "Player:".
  text = text.replace(DIRECTION, "").replace(UNFINISHED_WORD, "").trimStart();
  return text.replace(OWN_LABEL, "").replace(ANOTHERS_LINE, "").replace(/\s+/g, " ").trim();
}
