// A room's page: its header, and the view that the address names.

import { linkToRoom } from "../../addresses.js";
import { fill, h, iconButton, reporting } from "../../page/dom.js";
import { changes } from "../../personas.js";
import { rooms } from "../../rooms.js";
import { turnsView } from "../chat/turns.js";
import { header, heading, tabs, toPersonas } from "../header.js";
import { missing } from "../people/details.js";
import { roomChat } from "./chat.js";
import { roomEntry } from "./faces.js";
import { LiveRoom } from "./live.js";
import { membersView } from "./members.js";
import { openSettings } from "./settings.js";

const VIEWS = {
  chat: ["Chat", roomChat],
  members: ["Members", membersView],
  turns: [
    "Turns",
    ({ id }, chat, signal) => turnsView(chat, (event) => event.room_id === id, signal),
  ],
};

export function roomPage(id, asked, signal) {
  if (!rooms.has(id)) {
    const why = "It may have been erased, or be hidden from this key.";
    return [header(toPersonas(), heading(id)), missing("No such room", why)];
  }
  const view = Object.hasOwn(VIEWS, asked) ? asked : "chat";
  const [room, who] = [new LiveRoom(id, signal), h(".who.bar.grow")];
  const chat = { path: room.path, userName: "Someone", knownIn: [], roomIds: [id] };
  const draw = () => rooms.has(id) && fill(who, roomEntry(rooms.get(id)));
  changes.addEventListener("change", draw, { signal });
  draw();
  reporting(() => room.load())();
  const settings = iconButton("sliders", "Room settings", () => openSettings(id));
  return [
    header(
      toPersonas(),
      who,
      settings,
      tabs(VIEWS, view, (name) => linkToRoom(id, name)),
    ),
    VIEWS[view][1](room, chat, signal),
  ];
}
