import { all, personaPath, post } from "../../server/api.js";
import { concerns } from "../../chats.js";
import { closeDialogsShowing } from "../../page/dialogs.js";
import { REMOVES_FROM_A_ROOM } from "../../kept/erasure.js";
import { button, fill, h, reporting, untilReleased } from "../../page/dom.js";
import { listen, mayHaveMissed } from "../../server/stream.js";
import { KINDS, factCard, openAddFact } from "./fact.js";
import { relationship } from "./relationship.js";

const FEW_TOPICS = 7;
const STEM = 5;
const MAY_REMOVE =
  /^(message\.(deleted|edited)|conversation\.erased|persona\.updated|schedule\.|turn\.)/;

export function memoryView(chat, signal) {
  const [path, scope] = [personaPath(chat.persona.id), { conversation_id: chat.id }];
  const search = h("input", {
    type: "search",
    "aria-label": "Search memories",
    placeholder: "Search",
    oninput: loadSoon,
  });
  const topicList = h(".row.topics", { role: "group", "aria-label": "Topics" });
  const relationshipPanel = h(".stack", { hidden: true });
  const results = h(".stack");
  let topic = null;
  let showsAll = false;
  let shownIds = [];
  let typingTimer, latestLoad;

  function loadSoon() {
    clearTimeout(typingTimer);
    typingTimer = setTimeout(reporting(load), 250);
  }

  async function load() {
    const query = search.value.trim();
    const loading = (latestLoad = Promise.all([
      all(`${path}/facts`, { ...scope, kind: KINDS, history: true }),
      all(`${path}/topics`, scope),
      query
        ? post(`${path}/recall`, { ...scope, query, limit: 20 })
        : topic && all(`${path}/facts`, { ...scope, topic }),
      !query && !topic && relationship(chat, load),
    ]));
    const [facts, topics, found, between] = await loading;
    await untilReleased();
    if (loading !== latestLoad) return;
    const ids = new Set([...facts, ...(found?.items ?? found ?? [])].map(({ id }) => id));
    closeDialogsShowing(shownIds.filter((id) => !ids.has(id)));
    shownIds = [...ids];
    const { best, nearest } = query ? byMatch(found.items, query) : { best: found };
    drawFacts(facts, found && { [query ? "Best matches" : `About ${topic}`]: best }, nearest);
    drawTopics(topics, query);
    fill(relationshipPanel, between).hidden = !between?.length;
  }

  function drawFacts(facts, matches, nearest) {
    const byId = new Map(facts.map((fact) => [fact.id, fact]));
    // A match has fewer fields than its fact, and a matching message has no fact at all.
    const card = (item) => factCard(chat, byId.get(item.id) ?? item, byId, load);
    const list = (items) => h("ul.facts.stack", items.map(card));
    const sections = Object.entries(matches ?? byOwner(facts, chat))
      .filter(([, items]) => items.length)
      .map(([title, items]) => [h("h3", title), list(items)]);
    const nothing = h("p.empty.muted", matches ? "Nothing matches." : "No facts yet.");
    const others =
      nearest?.length && h("details", h("summary.muted", "Nearest in meaning"), list(nearest));
    fill(results, sections.length ? sections : nothing, others);
  }

  function drawTopics(topics, query) {
    const hadFocus = topicList.contains(document.activeElement);
    const inUse = topics.filter(
      (one) => one.fact_count || topics.some((other) => other.parent === one.name),
    );
    const listed = inUse
      .sort((one, other) => other.fact_count - one.fact_count)
      .filter((one, place) => showsAll || place < FEW_TOPICS || one.name === topic);
    const showAll = () => ((showsAll = true), drawTopics(topics, query));
    const chip = (value, ...label) => {
      const [pressed, onclick] = [!query && value === topic, reporting(() => browse(value))];
      return h("button.chip", { "aria-pressed": String(pressed), onclick }, label);
    };
    const chips = listed.map(({ name, fact_count: n }) =>
      chip(name, name, n && h("small", ` ${n}`)),
    );
    const hidden = inUse.length - listed.length;
    const more = hidden && h("button.chip", { onclick: showAll }, `${hidden} more…`);
    fill(topicList, chip(null, "Everything"), chips, more);
    if (hadFocus) topicList.querySelector("[aria-pressed=true]")?.focus();
  }

  function browse(value) {
    [topic, search.value] = [value, ""];
    return load();
  }

  const add = async () => (await openAddFact(chat.persona)) && load();
  listen((event) => {
    const mayDiffer = chat.roomIds.includes(event.room_id)
      ? REMOVES_FROM_A_ROOM.test(event.type)
      : concerns(chat, event, chat.knownIn) && MAY_REMOVE.test(event.type);
    if (mayDiffer || mayHaveMissed(event)) loadSoon();
  }, signal);
  reporting(load)();
  const toolbar = h(".bar", { role: "search" }, search, chat.isOwn && button("Add a fact", add));
  return h(".view.sheet.memory", h(".stack", toolbar, topicList, relationshipPanel, results));
}

// Recall ranks everything, however far off. Only what shares a word is called a match.
function byMatch(items, query) {
  const fold = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  const words = [...new Intl.Segmenter([], { granularity: "word" }).segment(fold(query))];
  const stems = words.filter((word) => word.isWordLike).map((word) => word.segment.slice(0, STEM));
  const matches = (item) => stems.some((stem) => fold(item.statement).includes(stem));
  return { best: items.filter(matches), nearest: items.filter((item) => !matches(item)) };
}

function byOwner(facts, { isOwn, personaName }) {
  const current = facts.filter((fact) => !fact.superseded_by);
  return {
    [isOwn ? "From this chat" : "Known only with this user"]: current
      .filter((fact) => fact.conversation_id)
      .reverse(),
    [`About ${personaName}`]: current.filter((fact) => !fact.conversation_id),
  };
}
