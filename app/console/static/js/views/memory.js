import { CONVERSATION, all, personaPath, post, remove } from "../api.js";
import { choice, field, openForm } from "../dialogs.js";
import { button, fill, h, iconButton, reporting } from "../dom.js";
import { calendarDate } from "../time.js";

const KINDS = ["persona.biography", "persona.memory"];
const SCOPE = { conversation_id: CONVERSATION };

export function memoryView(persona) {
  const path = personaPath(persona.id);
  const name = persona.display_name;
  const sources = { seed: "From the seed", generated: "Imagined", api: "Written by hand", learned: "Learned in this chat", lorebook: "From the lorebook", user: "You said", persona: `${name} said` };
  const search = h("input", { type: "search", "aria-label": "Search memories", placeholder: "Search memories", oninput });
  const topicList = h(".row.topics", { role: "group", "aria-label": "Topics" });
  const results = h(".stack");
  let topic = null;
  let typingTimer, latestLoad;

  function oninput() {
    clearTimeout(typingTimer);
    typingTimer = setTimeout(reporting(load), 250);
  }

  async function load() {
    const query = search.value.trim();
    const loading = (latestLoad = Promise.all([
      all(`${path}/facts`, { ...SCOPE, kind: KINDS, history: true }),
      all(`${path}/topics`, SCOPE),
      query ? post(`${path}/recall`, { ...SCOPE, query, limit: 20 }) : topic && all(`${path}/facts`, { ...SCOPE, kind: KINDS, topic }),
    ]));
    const [facts, topics, found] = await loading;
    if (loading !== latestLoad) return;
    const byId = new Map(facts.map((fact) => [fact.id, fact]));
    const current = facts.filter((fact) => !fact.superseded_by);
    const groups = found
      ? { [query ? "Best matches" : `About ${topic}`]: (found.items ?? found).map((item) => byId.get(item.id) ?? item) }
      : { "From this chat": current.filter((fact) => fact.conversation_id).reverse(), [`About ${name}`]: current.filter((fact) => !fact.conversation_id) };
    const sections = Object.entries(groups).filter(([, items]) => items.length);
    fill(results, sections.map(([title, items]) => [h("h3", {}, title), h("ul.facts", {}, items.map((fact) => card(fact, byId)))]));
    if (!sections.length) fill(results, h("p.empty.muted", {}, found ? "Nothing matches." : "Nothing is remembered yet."));
    drawTopics(topics, query);
  }

  function drawTopics(topics, query) {
    const hadFocus = topicList.contains(document.activeElement);
    const inUse = topics.filter((one) => one.fact_count || topics.some((other) => other.parent === one.name));
    const chip = (value, ...label) => h("button.chip", { "aria-pressed": String(!query && value === topic), onclick: reporting(() => browse(value)) }, label);
    fill(topicList, chip(null, "Everything"), inUse.map((one) => chip(one.name, one.name, one.fact_count && h("small", {}, String(one.fact_count)))));
    if (hadFocus) topicList.querySelector("[aria-pressed=true]")?.focus();
  }

  function browse(value) {
    [topic, search.value] = [value, ""];
    return load();
  }

  function card(fact, byId) {
    const history = [];
    for (let old = byId.get(fact.supersedes); old && !history.includes(old); old = byId.get(old.supersedes)) history.push(old);
    const dated = (one) => calendarDate(one.occurred_at, { year: "numeric" });
    const notes = [sources[fact.source] ?? fact.source, fact.conversation_id && dated(fact), fact.topics?.join(", ")];
    const earlier = history.map((old) => h("li.prose", {}, h("s", {}, old.statement), ` ${dated(old)}`));
    return h(
      "li.fact",
      {},
      h(
        ".grow",
        {},
        h("p.prose", { dir: "auto" }, fact.statement),
        h("p.muted.prose", {}, notes.filter(Boolean).join(" · ")),
        history.length && h("details", {}, h("summary", {}, `History (${history.length})`), h("ul", {}, earlier)),
      ),
      KINDS.includes(fact.kind) && iconButton("edit", "Correct", () => correct(fact)),
      iconButton("trash", "Delete", () => erase(fact)),
    );
  }

  const statementField = (text) => field("Fact", h("textarea", { name: "statement", required: true, rows: 3 }, text));
  const thenReload = (action) => (values) => action(values).then(load);

  function add() {
    const owners = { "": `${name}, in every chat`, [CONVERSATION]: "This chat only" };
    return openForm({
      title: "Add a fact",
      verb: "Add",
      fields: [statementField(), field("Known to", choice("scope", owners, ""))],
      submit: thenReload(({ statement, scope }) => post(`${path}/facts`, { statement, conversation_id: scope || null })),
    });
  }

  function correct({ id, kind, statement, topics, conversation_id, metadata }) {
    return openForm({
      title: "Correct this fact",
      verb: "Save",
      fields: [statementField(statement), h("p.muted", {}, "The old one is kept as history.")],
      submit: thenReload((values) => post(`${path}/facts`, { ...values, kind, topics, conversation_id, metadata, supersedes: id })),
    });
  }

  function erase({ id, statement, conversation_id }) {
    return openForm({
      title: "Delete this for good?",
      verb: "Delete",
      danger: true,
      fields: h("p.prose", {}, statement),
      submit: thenReload(() => remove(`${path}/facts/${id}`, { conversation_id, erase: true })),
    });
  }

  reporting(load)();
  const form = h("form.row", { role: "search", onsubmit: (event) => event.preventDefault() }, search, button("Add a fact", add));
  return h(".view.memory", {}, h(".stack", {}, form, topicList, results));
}
