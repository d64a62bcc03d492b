import { CONVERSATION, all, personaPath, post } from "../api.js";
import { button, fill, h, reporting } from "../dom.js";
import { KINDS, factCard, openAddFact } from "./fact.js";
import { relationship } from "./relationship.js";

const SCOPE = { conversation_id: CONVERSATION };

export function memoryView(persona) {
  const path = personaPath(persona.id);
  const name = persona.display_name;
  const search = h("input", {
    type: "search",
    "aria-label": "Search memories",
    placeholder: "Search memories",
    oninput,
  });
  const topicList = h(".row.topics", { role: "group", "aria-label": "Topics" });
  const betweenThem = h(".stack", { hidden: true });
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
      query
        ? post(`${path}/recall`, { ...SCOPE, query, limit: 20 })
        : topic && all(`${path}/facts`, { ...SCOPE, kind: KINDS, topic }),
      !query && !topic && relationship(persona, load),
    ]));
    const [facts, topics, found, between] = await loading;
    if (loading !== latestLoad) return;
    drawFacts(
      facts,
      found && { [query ? "Best matches" : `About ${topic}`]: found.items ?? found },
    );
    drawTopics(topics, query);
    fill(betweenThem, between).hidden = !between?.length;
  }

  function drawFacts(facts, matches) {
    const byId = new Map(facts.map((fact) => [fact.id, fact]));
    // A match has fewer fields than its fact, and a matching message has no fact at all.
    const card = (item) => factCard(persona, byId.get(item.id) ?? item, byId, load);
    const sections = Object.entries(matches ?? byOwner(facts, name))
      .filter(([, items]) => items.length)
      .map(([title, items]) => [h("h3", {}, title), h("ul.facts", {}, items.map(card))]);
    const nothing = matches ? "Nothing matches." : "No facts yet.";
    fill(results, sections.length ? sections : h("p.empty.muted", {}, nothing));
  }

  function drawTopics(topics, query) {
    const hadFocus = topicList.contains(document.activeElement);
    const inUse = topics.filter(
      (one) => one.fact_count || topics.some((other) => other.parent === one.name),
    );
    const chip = (value, ...label) =>
      h(
        "button.chip",
        {
          "aria-pressed": String(!query && value === topic),
          onclick: reporting(() => browse(value)),
        },
        label,
      );
    fill(
      topicList,
      chip(null, "Everything"),
      inUse.map((one) =>
        chip(one.name, one.name, one.fact_count && h("small", {}, String(one.fact_count))),
      ),
    );
    if (hadFocus) topicList.querySelector("[aria-pressed=true]")?.focus();
  }

  function browse(value) {
    [topic, search.value] = [value, ""];
    return load();
  }

  async function add() {
    if (await openAddFact(persona)) await load();
  }

  reporting(load)();
  const form = h(
    "form.row",
    { role: "search", onsubmit: (event) => event.preventDefault() },
    search,
    button("Add a fact", add),
  );
  return h(".view.memory", {}, h(".stack", {}, form, topicList, betweenThem, results));
}

function byOwner(facts, name) {
  const current = facts.filter((fact) => !fact.superseded_by);
  return {
    "From this chat": current.filter((fact) => fact.conversation_id).reverse(),
    [`About ${name}`]: current.filter((fact) => !fact.conversation_id),
  };
}
