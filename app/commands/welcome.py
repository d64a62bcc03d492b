"""What `offhours serve` tells the person who started it."""

from rich.console import Console
from rich.markup import escape

from app.commands.demo import SAMPLE, ensure_sample_persona
from app.commands.server import OnReady
from app.config import Config
from app.kit.errors import OffhoursError
from app.runtime import Runtime

_SMALL_MODEL_NOTE = """\
[yellow]The chat model is {model}, which is small, and meant for trying Offhours.[/]
For a good one set OPENAI_API_KEY, or OPENAI_BASE_URL and OFFHOURS_MODEL."""

_NEXT_STEPS = """
[green]{name} is ready.[/] Chat with her at [bold]{url}/[/]
The API reference is at {url}/docs
"""


def greeter(config: Config, *, demo: bool) -> OnReady:
    console = Console(soft_wrap=True, highlight=False, emoji=False)

    async def greet(runtime: Runtime, url: str) -> None:
        console.print(f"Offhours is listening on {escape(url)}")
        if config.uses_local_model and config.model_is_small:
            console.print(_SMALL_MODEL_NOTE.format(model=escape(config.local_model)))
        if demo:
            console.print(f"Preparing the sample persona, {SAMPLE.display_name}…")
            try:
                name = (await ensure_sample_persona(runtime)).display_name
                console.print(_NEXT_STEPS.format(name=escape(name), url=escape(url)))
            except OffhoursError as error:
                console.print(f"[red]The sample persona is not ready:[/] {escape(error.message)}")

    return greet
