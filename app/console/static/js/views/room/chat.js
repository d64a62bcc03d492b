// The group chat. The messages of whoever is writing stand on the right.

import { storageChanges, theRoom } from "../../kept/erasure.js";
import { deliveries, pendingFor } from "../../kept/outbox.js";
import { h, reporting } from "../../page/dom.js";
import { placeOfRoom, rooms } from "../../rooms.js";
import { listen, mayHaveMissed } from "../../server/stream.js";
import { openActions } from "../chat/actions.js";
import { composer } from "../chat/composer.js";
import { Transcript, pendingItems } from "../chat/transcript.js";
import { missing } from "../people/details.js";
import { faceOf } from "./faces.js";
import { mentioning, namesIn } from "./mentioning.js";
import { seats } from "./seats.js";
import { Writer } from "./writer.js";

const ONE_RUN_MS = 5 * 60_000;

export function roomChat(room, chat, signal) {
  const place = placeOfRoom(rooms.get(room.id));
  const whenEmpty = missing(
    "Nothing has been said yet",
    "Type @ to ask a persona directly. They also join in by themselves.",
  );
  const transcript = new Transcript({ ...chat, lookOf }, { whenEmpty, onChange: draw, onMore });
  const { history, element: scroller } = transcript;
  const writer = new Writer(room, place);
  const options = {
    chooser: writer.element,
    findMessage: (id) => history.find(id),
    onSend: () => (scroller.scrollTop = 0),
    author: () => ({ person_id: writer.id }),
    async complete(text) {
      const personId = writer.id ?? (await writer.add());
      return personId && { person_id: personId, mentions: mentions.idsIn(text) };
    },
  };
  const input = composer(place, options, signal);
  const mentions = mentioning(room, input.box);
  const personas = seats(room, history, signal);
  transcript.lines.append(personas.typing);
  let names = new Map();

  function lookOf({ author, mentions: ids, sent_at: sentAt }, previous) {
    const isSame = previous?.author.id === author.id && previous.author.kind === author.kind;
    return {
      face: faceOf(author),
      isOwn: author.kind === "person" && author.id === writer.id,
      isRead: false,
      startsRun: !isSame || new Date(sentAt) - new Date(previous.sent_at) > ONE_RUN_MS,
      mentioned: ids.flatMap((id) => names.get(id) ?? []),
    };
  }

  function draw() {
    names = namesIn(room);
    writer.draw();
    transcript.draw(pendingItems(pendingFor(place), history, input.takeBack));
    input.draw();
    personas.draw();
  }

  function onMore(message) {
    const [latest, within] = [history.inOrder.at(-1), theRoom(room.id)];
    const onReply = () => input.quote(message.id);
    openActions(chat, message, { latest, within, personId: writer.id, onReply });
  }

  const onSent = ({ detail }) => detail.space === place.space_name && history.add(detail.message);
  deliveries.addEventListener("sent", onSent, { signal });
  for (const source of [room, storageChanges]) source.addEventListener("change", draw, { signal });
  listen((event) => {
    if (mayHaveMissed(event)) history.reload().catch(console.debug);
    else if (event.room_id === room.id) history.hear(event);
  }, signal);
  draw();
  reporting(() => history.reload())();
  const dock = h(".dock.stack", personas.banners, mentions.element, input.element);
  return h(".view.room", personas.presence, scroller, dock);
}
