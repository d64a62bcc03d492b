"""`offhours-client soul`: export, verify and import a signed NPC."""

import argparse

from offhours_client.cli.npc import add_folder_option
from offhours_client.client import Offhours
from offhours_client.errors import NpcError
from offhours_client.npc import Store, export_soul, import_soul, verify_soul


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("soul", help="export, verify or import a signed NPC")
    verbs = parser.add_subparsers(dest="verb", required=True)
    export = verbs.add_parser("export", help="write an NPC to a signed file")
    export.add_argument("npc_id")
    verify = verbs.add_parser("verify", help="check that a file is as the server signed it")
    load = verbs.add_parser("import", help="verify a file, and add its NPC to the folder")
    load.add_argument("--as", dest="npc_id", help="another id for the NPC")
    for verb in (export, verify, load):
        verb.add_argument("file")
    for verb in (export, load):
        add_folder_option(verb)
    parser.set_defaults(run=run)


async def run(server: Offhours, args: argparse.Namespace) -> int:
    store = Store(server)
    if args.verb == "verify":
        soul = await verify_soul(store, args.file)
        print(f"Verified the soul of {soul['npcId']}. Memories: {len(soul['memories'])}.")
        return 0
    args.folder.load(store)
    if args.verb == "import":
        npc_id = await import_soul(store, args.file, args.folder.memory(), args.npc_id)
        args.folder.save(store)
        print(f"Imported {npc_id}.")
        return 0
    if args.npc_id not in store.state.npc.by_id:
        known = ", ".join(store.state.npc.by_id) or "none"
        raise NpcError(f"The folder has no NPC {args.npc_id!r}. It has: {known}.")
    await export_soul(store, args.npc_id, args.file, args.folder.memory())
    print(f"Exported {args.npc_id} to {args.file}.")
    return 0
