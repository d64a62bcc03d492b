// A chat's turns. One that failed, stayed silent or is still to come has no bubble to click.

import { get } from "../../server/api.js";
import { avatar, h, reporting } from "../../page/dom.js";
import { personas } from "../../personas.js";
import { soon } from "../../words/time.js";
import { modelFault } from "../../words/wording.js";
import { entry, pagedList } from "../people/list.js";
import { showTrace } from "./trace.js";

const TURNS = {
  reply: "Reply",
  initiated: "Started by the app",
  proactive: "Check-in",
  follow_up: "Follow-up",
};

export function turnsView(chat, isItsEvent, signal) {
  const path = `${chat.path}/turns`;

  // Only a room's turn names its persona.
  function row({
    id,
    persona_id,
    kind,
    status,
    reason,
    context,
    created_at,
    ended_at,
    expected_at,
  }) {
    const onclick = reporting(async () => showTrace(chat, await get(`${path}/${id}`)));
    const persona = personas.get(persona_id);
    const title = [persona?.display_name, TURNS[kind] ?? kind].filter(Boolean).join(": ");
    const notes = [status, status === "failed" ? modelFault(reason) : reason, context];
    const at = soon(ended_at ?? expected_at ?? created_at);
    return h("button.card.bar", { onclick }, entry(persona && avatar(persona), title, notes, at));
  }

  const isOutdatedBy = (event) => isItsEvent(event) && /^(turn|message|room)\./.test(event.type);
  const { element, load } = pagedList({ path, row, nothing: "No turns.", isOutdatedBy }, signal);
  load();
  return h(".view.sheet", element);
}
