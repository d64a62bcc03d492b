from app.conversations.delivery import deliver_turn
from app.conversations.jobs import by_ref
from app.conversations.turn import plan_turn
from app.jobs.catalog import Alarm, Chore, Handler, Job
from app.registry.rooms import rooms
from app.registry.spaces import unless_erased
from app.rooms.holding import refer_to
from app.rooms.screening import note_unscreened, screen
from app.rooms.store.files import prune_unsent

HANDLERS: dict[Job, Handler] = {
    Job.PLAN_TURN: by_ref(plan_turn, refer_to),
    Job.DELIVER_TURN: by_ref(deliver_turn, refer_to),
    Job.NOTE_UNSCREENED: unless_erased(note_unscreened),
    Job.SCREEN_IN_ROOM: unless_erased(screen),
}
ALARMS = [Alarm(Job.NOTE_UNSCREENED, rooms.c.screen_at, {"room_id": rooms.c.id})]
CHORES = [Chore(600, prune_unsent)]
