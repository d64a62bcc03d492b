"""python -m benchmarks.simulation: how long fourteen days take, with a scripted model."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.load.chatter import Chatter
from benchmarks.timing import meets
from tests.support.script import Script, reply
from tests.support.scripted_model import ScriptedModel
from tests.support.servers import ROOT, clean_environment


def main() -> int:
    """The whole command, with an embedded database of its own and the real embedder."""
    chatter = Chatter(seed=1)
    with ScriptedModel() as model, tempfile.TemporaryDirectory() as folder:
        script = Script(model)
        script[None] = lambda _: chatter.line()
        script["Plan"] = lambda _: reply(chatter.line(), chatter.line())
        command = ["app", "simulate", ROOT / "app" / "sample_persona.toml", "--out", folder]
        environment = clean_environment(OPENAI_BASE_URL=model.url)
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", *command], cwd=folder, env=environment, check=True)
        seconds = time.perf_counter() - started
        print(Path(folder, "events.jsonl").read_text().count('"turn.completed"'), "turns")
    return int(not meets("Seconds for fourteen days", seconds, most=60))


if __name__ == "__main__":
    sys.exit(main())
