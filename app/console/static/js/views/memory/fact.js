// One fact with its history, and the forms that change facts.

import { CONVERSATION, personaPath, post, remove } from "../../server/api.js";
import { confirm, openForm, select, textarea } from "../../page/dialogs.js";
import { h, iconButton, prose } from "../../page/dom.js";
import { thePersona } from "../../kept/erasure.js";
import { calendarDate } from "../../words/time.js";

export const KINDS = ["persona.biography", "persona.memory"];

function sourceOf({ source, conversation_id: from }, { id, personaName, userName }) {
  const where = from === id ? "this chat" : `the chat ${from}`;
  const sources = {
    seed: "From the seed",
    generated: "Imagined",
    api: "Written by hand",
    learned: `Learned in ${where}`,
    lorebook: "From the lorebook",
    user: `${userName} said`,
    persona: `${personaName} said`,
    tool: `Agreed in ${where}`,
  };
  return sources[source] ?? source;
}

const factsPath = (persona) => `${personaPath(persona.id)}/facts`;
const dateOf = (fact) => calendarDate(fact.occurred_at, { year: "numeric" });

export function factCard(chat, fact, byId, onChange) {
  const notes = [
    sourceOf(fact, chat),
    fact.kind === "persona.schedule" && "in the schedule",
    (fact.conversation_id || fact.kind === "persona.schedule") && dateOf(fact),
    fact.topics?.join(", "),
  ];
  const changing = (open) => async () => (await open(chat.persona, fact)) && onChange();
  return h(
    "li.fact.card",
    h(
      ".grow",
      prose(fact.statement),
      h("p.muted.prose", notes.filter(Boolean).join(" · ")),
      history(fact, byId),
    ),
    chat.isOwn && [
      KINDS.includes(fact.kind) && iconButton("edit", "Correct", changing(openCorrect)),
      iconButton("trash", "Delete", changing(openErase)),
    ],
  );
}

function history(fact, byId) {
  const earlier = [];
  let old = fact;
  while ((old = byId.get(old.supersedes)) && !earlier.includes(old)) earlier.push(old);
  if (!earlier.length) return null;
  const lines = earlier.map((one) => h("li.prose.muted", h("s", one.statement), ` ${dateOf(one)}`));
  return h("details", h("summary", `History (${earlier.length})`), h("ul", lines));
}

function statementField(text) {
  return textarea("Fact", "statement", { required: true, rows: 3 }, text);
}

export function openAddFact(persona) {
  const owners = { "": `${persona.display_name}, in every chat`, [CONVERSATION]: "This chat only" };
  return openForm({
    title: "Add a fact",
    verb: "Add",
    fields: [statementField(), select("Known to", "scope", owners, "")],
    submit: ({ statement, scope }) =>
      post(factsPath(persona), { statement, conversation_id: scope || null }),
  });
}

function openCorrect(persona, { id, kind, statement, conversation_id, metadata }) {
  const kept = { kind, conversation_id, metadata };
  return openForm({
    title: "Correct this fact",
    verb: "Save",
    shows: [id, thePersona(persona.id)],
    fields: [statementField(statement), h("p.muted", "The old one is kept as history.")],
    submit: (values) => post(factsPath(persona), { ...values, ...kept, supersedes: id }),
  });
}

function openErase(persona, { id, statement, conversation_id }) {
  const erase = () => remove(`${factsPath(persona)}/${id}`, { conversation_id, erase: true });
  return confirm("Delete this for good?", statement, "Delete", erase, [id, thePersona(persona.id)]);
}
