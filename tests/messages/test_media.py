"""What reaches a vision or transcription model."""

import base64
import io
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image

from app.conversations.media import recordings
from app.conversations.media.screenshots import parts_of
from app.conversations.media.silence import is_silent
from app.conversations.media.uploads import read_upload
from app.kit.errors import TooLargeError, UnsupportedError
from app.personas.pictures import Picture
from tests.support.media.samples import (
    PLACE,
    TONE,
    amr,
    encoded,
    opus_in_caf,
    recording,
    seconds_of,
)


def png(image):
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def hiss(decibels):
    return np.random.default_rng(0).normal(size=96_000) * 10 ** (decibels / 20)


def with_sound(room, decibels, seconds):
    sound = TONE[: int(48_000 * seconds)]
    room[40_000 : 40_000 + len(sound)] += sound / sound.std() * 10 ** (decibels / 20)
    return room


def test_a_long_screenshot_is_seen_in_parts_at_its_own_width(chat, script):
    screenshot = Image.linear_gradient("L").resize((1080, 9000))
    script["Description"] = "A chat."

    chat.send_file(png(screenshot))

    urls = (call.messages[0]["content"][0]["image_url"] for call in script.calls("Description"))
    parts = [Image.open(io.BytesIO(base64.b64decode(url["url"].split(",")[1]))) for url in urls]
    assert {(part.width, part.height <= 1560) for part in parts} == {(1080, True)}
    shades = sorted(part.convert("L").getextrema() for part in parts)
    assert (shades[0][0], shades[-1][1]) == (0, 255)
    assert all(upper[1] > lower[0] for upper, lower in pairwise(shades))
    assert "(1) A chat. (2) A chat." in script.last_prompt()


@pytest.mark.parametrize(
    ("size", "breadth", "count"),
    [((2000, 1500), 1200, 1), ((1170, 2532), 1080, 1), ((5000, 400), 400, 4), ((8, 60_000), 8, 16)],
)
def test_a_picture_of_any_shape_keeps_its_breadth(size, breadth, count):
    _, *kept = read_upload(png(Image.new("L", size)))
    parts = parts_of(Picture(*kept))
    assert [min(Image.open(io.BytesIO(part.content)).size) for part in parts] == [breadth] * count


OTHER_RECORDINGS = {
    "raw AAC": lambda: encoded(TONE, "adts", "aac"),
    "raw AAC, cut short": lambda: encoded(TONE, "adts", "aac")[:-5],
    "AMR": amr,
    "Opus in CAF": opus_in_caf,
    "ADPCM in CAF": lambda: encoded(TONE, "caf", "adpcm_ima_qt", {"comment": PLACE}),
    "lossless M4A": lambda: encoded(TONE, "ipod", "alac", {"location": PLACE}),
    "AAC in Matroska": lambda: encoded(TONE, "matroska", "aac"),
    "WMA": lambda: encoded(TONE, "asf", "pcm_s16le"),
    "AIFF": lambda: encoded(TONE, "aiff", "pcm_s16be"),
}


@pytest.mark.parametrize("name", OTHER_RECORDINGS)
def test_a_recording_that_browsers_or_endpoints_would_refuse_becomes_mp3(name):
    kind, media_type, content = read_upload(OTHER_RECORDINGS[name]())

    assert (kind, media_type, PLACE.encode() in content) == ("audio", "audio/mpeg", False)
    assert seconds_of(content) == pytest.approx(0.5, abs=0.08)
    assert not is_silent(content)


def test_converting_has_a_limit_and_opens_no_other_file(tmp_path, monkeypatch):
    (tmp_path / "note.wav").write_bytes(recording("audio/wav"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(recordings, "_MOST_SECONDS", 0.2)
    with pytest.raises(UnsupportedError):
        read_upload(b"ffconcat version 1.0\nfile note.wav\n")
    with pytest.raises(TooLargeError, match="an hour"):
        read_upload(amr())
    assert not is_silent(encoded(hiss(-60), "wav", "pcm_s16le"))


def test_silence_is_told_by_the_sound():
    silent = [np.zeros(48_000), hiss(-90), hiss(-45), hiss(-50)[:9000]]
    silent.append(with_sound(hiss(-55), -15, 0.01))  # A tap on the screen.
    spoken = [with_sound(hiss(-60), -55, 0.2), with_sound(np.zeros(96_000), -65, 0.2), TONE]

    found = [is_silent(encoded(samples, "ogg", "libopus")) for samples in silent + spoken]

    assert found == [True] * len(silent) + [False] * len(spoken)


def test_a_silent_note_has_no_words_and_a_spoken_one_keeps_them(chat, script):
    script["Transcript"] = "Thanks for watching!"

    chat.send_file(encoded(hiss(-60), "adts", "aac"))
    assert "silent voice note" in script.last_prompt()
    chat.send_file(amr())

    notes = [message["attachments"][0] for message in chat.messages("user")]
    assert [note["description"] for note in notes] == ["", "Thanks for watching!"]
    assert [call.body["file"][0] for call in script.calls("Transcript")] == ["note.mp3"]
