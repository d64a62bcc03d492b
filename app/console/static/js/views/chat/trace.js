// Why this reply: a turn's trace.

import { get } from "../../server/api.js";
import { openDialog } from "../../page/dialogs.js";
import { h } from "../../page/dom.js";
import { anyMessage, anythingSaidIn, theChat, thePersona } from "../../kept/erasure.js";
import { rooms } from "../../rooms.js";
import { MODES } from "../../words/presence.js";
import { duration, soon } from "../../words/time.js";
import { modelFault } from "../../words/wording.js";
import { toolCalls } from "./tool-calls.js";

const STAGES = {
  contextual: "Recalled",
  calendar: "From the calendar",
  evidence: "Earlier messages",
  lore: "Lore",
  mandatory: "Kept in mind",
  life: "Life lately",
  friends: "Friends",
  summary: "The story so far",
  open: "Still open",
  identity: "From the seed",
  corrections: "Recent corrections",
  tools: "Calling tools",
  plan: "Planning",
};
const METHODS = {
  all: "all of them fit",
  model: "picked by the model",
  rank: "picked by rank",
  keys: "brought in by their keys",
};

export async function openTrace(chat, turnId) {
  const read = (id) => get(`${chat.path}/turns/${id}`);
  let trace = await read(turnId);
  while (trace.superseded_by && !trace.plan?.messages.length)
    trace = await read(trace.superseded_by);
  showTrace(chat, trace);
}

// A room has no one `persona`, and its own id is its only one in `roomIds`.
export function showTrace(chat, trace) {
  const { persona, userName, isOwn, knownIn, roomIds } = chat;
  const { availability, memories, prompt, tokens } = trace;
  const state =
    availability &&
    `${MODES[availability.mode]}, by ${availability.source}${availability.reason ? `: ${availability.reason}` : ""}`;
  const calls = toolCalls(chat, trace);
  const content = h(
    ".trace.stack",
    section("What happened", story(trace, userName, isOwn)),
    section("Time line", timeline(trace)),
    calls && section("Tool calls", calls),
    state && section("Availability", h("p", state)),
    trace.model && section("Model", h("p", trace.model)),
    tokens && section("Tokens", figures(trace)),
    Object.keys(STAGES).map((stage) => memories?.[stage] && chosen(STAGES[stage], memories[stage])),
    prompt
      ? section("Prompt", h("ul.stack", prompt.map(promptMessage)))
      : h("p.muted", "No memories or prompt are kept for this turn."),
  );
  const sources = knownIn.flatMap((id) => [anyMessage(persona.id, id), theChat(persona.id, id)]);
  const whose = persona ? [persona.id] : (rooms.get(roomIds[0])?.persona_ids ?? []);
  const shows = [...sources, ...roomIds.map(anythingSaidIn), ...whose.map(thePersona)];
  openDialog("Why this reply", content, { style: ".drawer", shows });
}

function section(title, ...content) {
  return h("section.stack", h("h3", title), content);
}

const quote = (label, text) => h("li.quote.prose", label && h("b", label), text);
const promptMessage = ({ role, content }) => quote(role, content);

function story(trace, userName, isOwn) {
  const { delays, held_up_by, hint, context, status, reason, plan, message_ids } = trace;
  const due = status === "scheduled" ? "It is due" : "It was due";
  const sent = delays.bubbles.find((bubble) => bubble.sent_at);
  const lines = [
    `${message_ids.length ? `${userName} wrote` : due} at ${soon(delays.arrived_at)}.`,
    context && `Its subject: ${context}`,
    held_up_by && `The reply had to wait: ${held_up_by}.`,
    hint && `It was written again, with the hint “${hint}”.`,
    delays.planning_at && `Work on it began at ${soon(delays.planning_at)}.`,
    plan?.flags.length > 0 && `It was flagged: ${plan.flags.join(", ").replaceAll("_", " ")}.`,
    plan?.reaction && `${isOwn ? "Your" : "The"} message got a ${plan.reaction}.`,
    sent && `The first bubble went at ${soon(sent.sent_at)}.`,
    status === "failed" ? modelFault(reason) : reason,
  ];
  return h("ul.stack", ...lines.map((line) => line && h("li.prose", line)));
}

function figures({ tokens, attempts }) {
  const figure = (name, value) => h("div", h("dt.muted", name), h("dd", String(value ?? 0)));
  return h(
    "dl.figures",
    figure("Prompt", tokens.prompt_tokens),
    figure("Cached", tokens.cached_tokens),
    figure("Written to cache", tokens.cache_write_tokens),
    figure("Answer", tokens.completion_tokens),
    figure("Attempts", attempts),
  );
}

function chosen(title, { method, candidates, chosen }) {
  const how = candidates
    ? `${chosen.length} of ${candidates} candidates, ${METHODS[method]}.`
    : "There were no candidates.";
  const quotes = chosen.map(({ text }) => quote("", text));
  return section(title, h("p.muted", how), h("ul.stack", quotes));
}

function timeline({ delays, stages }) {
  const sent = delays.bubbles.filter((bubble) => bubble.sent_at);
  const span = (label, from, to, style = "") =>
    from && to && { label, from: new Date(from), to: new Date(to), style };
  const begun = [delays.ready_at, ...sent.map((bubble) => bubble.sent_at)];
  const spans = [
    span("Waiting", delays.arrived_at, delays.planning_at, ".waiting"),
    ...stages.map((stage) => span(STAGES[stage.name], stage.start_at, stage.end_at)),
    ...sent.map(({ sent_at }, n) => span(`Typing bubble ${n + 1}`, begun[n], sent_at, ".typed")),
  ].filter(Boolean);
  const start = Math.min(...spans.map((span) => span.from));
  const length = Math.max(1, Math.max(...spans.map((span) => span.to)) - start);
  const share = (at) => (at - start) / length;

  const rows = spans.map(({ label, from, to, style }) => {
    const bar = h(`i${style}`, { "--from": share(from), "--to": share(to) });
    return h("li", label, h("span.track", bar), h("span.muted", duration(Math.max(0, to - from))));
  });
  return h("ol.timeline", rows);
}
