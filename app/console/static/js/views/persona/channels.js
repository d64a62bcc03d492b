// The chat networks that a persona is on.

import { all, patch, post, remove } from "../../server/api.js";
import { confirm, input, openDialog, openForm, select } from "../../page/dialogs.js";
import { button, fill, h, prose } from "../../page/dom.js";
import { thePersona } from "../../kept/erasure.js";
import { explain } from "../../words/wording.js";

const NETWORKS = {
  telegram: ["Telegram", "Send /newbot to @BotFather in Telegram. It gives you the token."],
  discord: [
    "Discord",
    "Make an application in Discord's Developer Portal. Under Bot, turn on Message Content " +
      "Intent and copy the token. Then invite the bot to your server.",
  ],
  matrix: ["Matrix", "Give her an account of her own, and log in as her to get a fresh token."],
};
const STATUSES = {
  connecting: "Connecting",
  connected: "Connected",
  limited: "Connected, with a problem",
  failed: "Stopped",
  disabled: "Turned off",
};
const LOOK_EVERY_MS = 1500;

export function openChannels(persona) {
  const list = h(".stack", { "aria-live": "polite" });
  const dialog = openDialog(`Where ${persona.display_name} chats`, list, {
    shows: [thePersona(persona.id)],
  });
  let drawn;

  async function draw() {
    const found = await all("v1/channels", { persona_id: persona.id }).catch(explain);
    if (drawn === (drawn = JSON.stringify(found))) return;
    if (typeof found === "string") return fill(list, h("p.problem", found));
    const of = (kind) => found.find((channel) => channel.kind === kind);
    const rows = Object.keys(NETWORKS).map((kind) => row(persona, kind, of(kind), draw));
    fill(list, rows);
  }
  const timer = setInterval(draw, LOOK_EVERY_MS);
  dialog.addEventListener("close", () => clearInterval(timer));
  draw();
}

function row(persona, kind, channel, redraw) {
  const [name] = NETWORKS[kind];
  const path = `v1/channels/${channel?.id}`;
  const change = () => openConnecting(persona, kind, channel).then(redraw);
  const warning = `She stops hearing and answering on ${name}. Her conversations stay.`;
  const disconnect = () =>
    confirm(`Disconnect ${name}?`, warning, "Disconnect", () => remove(path)).then(redraw);
  const status = channel && [STATUSES[channel.status], channel.account].filter(Boolean).join(" · ");
  return h(
    "section.stack",
    { "aria-label": name },
    h(
      ".row",
      h("p.grow", h("strong", name), h("br"), h("span.muted", status || "Not connected")),
      button(channel ? "Change" : "Connect", change),
      channel && button("Disconnect", disconnect, ".danger"),
    ),
    channel?.reason && h("p.problem", channel.reason),
  );
}

function openConnecting(persona, kind, channel) {
  const [name, advice] = NETWORKS[kind];
  const listed = Array.isArray(channel?.open_to) ? channel.open_to : [];
  const who = { listed: "Only these users and chats", anyone: "Anyone who finds her" };
  const secret = { type: "password", autocomplete: "off", required: !channel };
  const needsHomeserver = kind === "matrix" && !channel;
  return openForm({
    title: `${persona.display_name} on ${name}`,
    verb: channel ? "Save and connect again" : "Connect",
    shows: [thePersona(persona.id)],
    fields: [
      prose(advice),
      input(channel ? "A new token, if it has changed" : "Token", "token", secret),
      !channel &&
        input(needsHomeserver ? "Homeserver" : "API address, if not the usual one", "base_url", {
          type: "url",
          required: needsHomeserver,
        }),
      select(
        "Who may talk to her",
        "who",
        who,
        channel?.open_to === "anyone" ? "anyone" : "listed",
      ),
      input("Their ids, with commas between", "open_to", { value: listed.join(", ") }),
    ],
    submit(form) {
      const ids = form.open_to.split(/[\s,]+/).filter(Boolean);
      if (form.who === "listed" && !ids.length)
        throw new Error("Give at least one id, or let anyone talk to her.");
      const body = {
        token: form.token || undefined,
        open_to: form.who === "anyone" ? "anyone" : ids,
      };
      if (channel) return patch(`v1/channels/${channel.id}`, body);
      const base_url = form.base_url || undefined;
      return post("v1/channels", { ...body, kind, persona_id: persona.id, base_url });
    },
  });
}
