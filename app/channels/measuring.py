"""Measuring a photo or a voice note, since a network's apps lay it out before they fetch it."""

import io

import numpy as np
from PIL import Image

from app.channels.connector import Photo, RefusedError, VoiceNote
from app.conversations.media.recordings import UNREADABLE, mono_frames, open_recording
from app.conversations.media.uploads import Upload

_RATE = 8000
# Discord takes up to ten levels a second and 256 in all. Element draws a hundred.
_LEVELS_PER_SECOND, _MOST_LEVELS = 10, 100


def measure(file: Upload, description: str) -> Photo | VoiceNote:
    """Blocks."""
    try:
        return _photo(file, description) if file.kind == "image" else _voice_note(file)
    except UNREADABLE:
        raise RefusedError("The file cannot be read.") from None


def _photo(file: Upload, description: str) -> Photo:
    with Image.open(io.BytesIO(file.content)) as image:
        name = f"photo.{file.media_type.removeprefix('image/')}"
        return Photo(name, file.media_type, file.content, description, *image.size)


def _voice_note(file: Upload) -> VoiceNote:
    with open_recording(file.content) as opened:
        samples = np.concatenate([frame.to_ndarray()[0] for frame in mono_frames(opened, _RATE)])
    seconds = len(samples) / _RATE
    count = min(max(1, int(seconds * _LEVELS_PER_SECOND)), _MOST_LEVELS)
    levels = np.sqrt([np.mean(part**2) for part in np.array_split(samples, count)])
    waveform = (levels / (levels.max() or 1)).tolist()
    return VoiceNote("voice-message.ogg", file.media_type, file.content, seconds, waveform)
