// The part of the editor that says which tools of the server's MCP servers a persona may call.

import { get } from "../../server/api.js";
import { fill, h } from "../../page/dom.js";

const keyOf = (server, tool) => JSON.stringify([server, tool]);

export function toolsEditor(persona) {
  // A limited key may not list the servers, and then sees only what the persona has already.
  let [servers, granted] = [null, persona.mcp];
  const ticks = new Map();
  const groups = h(".stack.tools");
  const element = h(
    ".stack",
    h("h3", "Tools"),
    h("p.muted", "They may call these before they reply, for anyone who writes to them."),
    groups,
  );

  // The ticks as changes to what is granted now, so that a change made elsewhere is not undone.
  function chosen() {
    const has = granted.flatMap(({ server, tools }) => tools.map((tool) => keyOf(server, tool)));
    const keys = [...new Set([...has, ...ticks.keys()])].filter((key) => ticks.get(key) ?? true);
    const pairs = keys.map((key) => JSON.parse(key));
    return [...Map.groupBy(pairs, ([server]) => server)].map(([server, found]) => ({
      server,
      tools: found.map(([, tool]) => tool),
    }));
  }

  // What is granted is shown even while its server is down, or saving could not keep it.
  function group(name) {
    const server = servers?.find((one) => one.name === name);
    const has = granted.filter((one) => one.server === name).flatMap(({ tools }) => tools);
    const offered = server?.tools ?? [];
    const description = server?.status === "connected" && "The server no longer offers it.";
    const others = has.filter((tool) => !offered.some((one) => one.name === tool));
    const tools = [...offered, ...others.map((tool) => ({ name: tool, description }))];
    const trouble = server ? server.reason : servers && "This server is no longer set up.";
    return h(
      "fieldset",
      h("legend", name),
      trouble && h("p.problem", trouble),
      tools.map((tool) => choice(keyOf(name, tool.name), tool, has.includes(tool.name))),
    );
  }

  function choice(key, { name, description }, isGranted) {
    const onchange = ({ target: { checked } }) =>
      checked === isGranted ? ticks.delete(key) : ticks.set(key, checked);
    const box = h("input", { type: "checkbox", checked: ticks.get(key) ?? isGranted, onchange });
    const about = description && h("span.muted.clipped", { title: description }, description);
    return h("label.bar", box, h("span.grow", name, about));
  }

  function draw() {
    const names = [...(servers ?? []).map(({ name }) => name), ...granted.map((one) => one.server)];
    fill(groups, [...new Set(names)].map(group));
    element.hidden = !names.length;
  }

  function follow({ mcp }) {
    if (JSON.stringify(mcp) === JSON.stringify(granted)) return;
    granted = mcp;
    draw();
  }

  get("v1/mcp/servers").then(({ items }) => ((servers = items), draw()), console.debug);
  draw();
  return { element, follow, edits: () => (ticks.size ? { mcp: chosen() } : {}) };
}
