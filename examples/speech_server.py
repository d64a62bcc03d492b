"""A speech endpoint on your own machine, for her voice notes. It needs no GPU and no key.

pip install fastapi huggingface-hub piper-tts uvicorn
python examples/speech_server.py en_US-ljspeech-medium en_US-john-medium

Each voice that you name is downloaded once from huggingface.co/rhasspy/piper-voices, where its
model card gives its licence. Then start Offhours with

OFFHOURS_SPEECH_BASE_URL=http://127.0.0.1:8091/v1 OFFHOURS_SPEECH_MODEL=piper

and set a persona's `voice.speech` to one of those names. Piper is under the GPL. It runs in this
process, and Offhours only calls it over HTTP.
"""

import argparse
import io
import re
import threading
import wave
from typing import Annotated, Literal

import uvicorn
from fastapi import Body, FastAPI, HTTPException, Response
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from piper import PiperVoice

REPOSITORY = "rhasspy/piper-voices"
DEFAULT_VOICE = "en_US-ljspeech-medium"


def load_voice(name: str) -> PiperVoice:
    if not (parts := re.fullmatch(r"(([a-z]+)_[A-Z]+)-(\w+)-(\w+)", name)):
        raise SystemExit(f"{name} is not a Piper voice's name, such as {DEFAULT_VOICE}.")
    locale, language, speaker, quality = parts.groups()
    file = f"{language}/{locale}/{speaker}/{quality}/{name}.onnx"
    try:
        paths = hf_hub_download(REPOSITORY, file), hf_hub_download(REPOSITORY, f"{file}.json")
    except EntryNotFoundError:
        raise SystemExit(f"Could not download {name} from huggingface.co/{REPOSITORY}.") from None
    return PiperVoice.load(*paths)


def create_app(voices: dict[str, PiperVoice]) -> FastAPI:
    app, one_at_a_time = FastAPI(title="Speech"), threading.Lock()

    @app.post("/v1/audio/speech")
    def speak(
        text: Annotated[str, Body(alias="input", min_length=1, max_length=4096)],
        voice: Annotated[str, Body()] = next(iter(voices)),
        response_format: Annotated[Literal["wav"], Body()] = "wav",
    ) -> Response:
        if voice not in voices:
            raise HTTPException(400, f"There is no such voice. Use one of: {', '.join(voices)}.")
        with one_at_a_time:  # One sentence keeps every core busy.
            sentences = [one.audio_int16_bytes for one in voices[voice].synthesize(text)]
        if not sentences:
            raise HTTPException(400, "The input has nothing that can be said aloud.")
        file, rate = io.BytesIO(), voices[voice].config.sample_rate
        pause = bytes(2 * (rate // 4))
        with wave.open(file, "wb") as sound:
            sound.setparams((1, 2, rate, 0, "NONE", ""))
            sound.writeframes(pause.join(sentences))
        return Response(file.getvalue(), media_type=f"audio/{response_format}")

    return app


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="An /audio/speech endpoint, spoken by Piper.")
    parser.add_argument("voices", nargs="*", default=[DEFAULT_VOICE], help="the voices to offer")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8091)
    parser.add_argument("--steady", action="store_true", help="say a text the same way each time")
    options = parser.parse_args()
    loaded = {name: load_voice(name) for name in options.voices}
    for one in loaded.values() if options.steady else ():
        one.config.noise_scale = one.config.noise_w_scale = 0
    uvicorn.run(create_app(loaded), host=options.host, port=options.port)
