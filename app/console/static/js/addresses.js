// The console's addresses. Only a persona's has a leading slash, so her id cannot clash.
//
//   #/PERSONA/VIEW    #/PERSONA/conversations?q=    #/PERSONA/conversations/ID/VIEW
//   #people?q=        #people/ID                   #insights?persona=&days=
//   #rooms/ID/VIEW

const encode = encodeURIComponent;

export const PEOPLE = "#people";
export const INSIGHTS = "#insights";
const ROOMS = "#rooms";
export const linkTo = (id, view = "chat") => `#/${encode(id)}/${view}`;
export const linkToPerson = (id) => `${PEOPLE}/${encode(id)}`;
export const linkToConversation = (personaId, id, view = "messages") =>
  `${linkTo(personaId, "conversations")}/${encode(id)}/${view}`;
export const linkToRoom = (id, view = "chat") => `${ROOMS}/${encode(id)}/${view}`;
export const linkToInsights = (persona, days) =>
  `${INSIGHTS}?${new URLSearchParams({ ...(persona && { persona }), days })}`;

// Anything else, such as "..", could name another route of the API.
export const isId = (text) => /^(?!\.\.?$)[\w.:@+=-]{1,128}$/.test(text);

export function readAddress(hash = location.hash) {
  const [path, query] = hash.split("?");
  const [root, id, view, conversationId, part] = path.split("/").map(decode);
  const { q: search = "", persona = "", days } = Object.fromEntries(new URLSearchParams(query));
  if (root === INSIGHTS) return { insights: { persona, days } };
  if (root === ROOMS) return { roomId: id, view };
  if (root === PEOPLE) return { isPeople: true, personId: id, search };
  if (view === "conversations" && conversationId)
    return { personaId: id, conversationId, view: part };
  return { personaId: id, view, search };
}

function decode(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

export function keepSearch(q) {
  const [path] = location.hash.split("?");
  history.replaceState(null, "", q ? `${path}?${new URLSearchParams({ q })}` : path);
}

const visited = [];
addEventListener("hashchange", ({ oldURL }) => visited.push(new URL(oldURL).hash));

// The latest address that passes the test, with whatever was searched for there.
export const lastVisited = (test) => visited.findLast((hash) => test(readAddress(hash)));
