// The calls in a turn's trace, and what came of each.

import { get, personaPath } from "../../server/api.js";
import { fill, h } from "../../page/dom.js";

export function toolCalls(chat, { id, plan, tool_results: results }) {
  const planned = plan?.tool_calls ?? [];
  if (!planned.length && !results.length) return null;
  const list = h("ul.stack");

  function draw(answered) {
    const left = [
      ...planned.map(({ name, ...given }) => ({ name, given: given.arguments ?? given })),
      ...answered,
    ];
    const take = (name) => {
      const place = left.findIndex((call) => call.name === name);
      return place < 0 ? { name } : left.splice(place, 1)[0];
    };
    fill(
      list,
      results.map((result) => line(take(result.name), result)),
      left.map((call) => line(call)),
    );
  }

  draw([]);
  if (chat.persona) answersTo(chat, id).then((found) => found.length && draw(found), console.debug);
  return list;
}

// What an MCP tool said is kept with the conversation, and goes when the user's words do.
async function answersTo({ persona, id }, turnId) {
  const query = { kind: "persona.tool_result", conversation_id: id, order: "desc", limit: 500 };
  const { items } = await get(`${personaPath(persona.id)}/facts`, query);
  return items
    .filter(({ metadata }) => metadata.turn_id === turnId)
    .map(({ metadata, statement }) => ({
      name: metadata.tool,
      given: metadata.arguments,
      answer: statement,
    }))
    .reverse();
}

function line({ name, given, answer }, { status, reason } = {}) {
  const spell = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const parts = Object.entries(given ?? {}).filter(([, value]) => value !== null);
  return h(
    "li.quote.prose",
    h("b", status ? `${name} · ${status}` : name),
    parts.map(([key, value]) => `${key}: ${spell(value)}`).join("\n"),
    (reason || answer) && h("p.answer", { dir: "auto" }, reason || answer),
  );
}
