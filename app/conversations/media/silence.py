"""Telling that nobody speaks in a recording, since Whisper makes up words for silence. Blocks.

To call speech silence would lose a user's words, so any doubt goes to the transcription model.
"""

from collections.abc import Iterator

import av
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from app.conversations.media.recordings import UNREADABLE, mono_frames, open_recording
from app.kit.errors import TooLargeError

_RATE = 8000
_WINDOW = 320  # 40 ms.
_TAPER = np.hanning(_WINDOW)
_BAND_STARTS = [hertz * _WINDOW // _RATE for hertz in (100, 500, 1000, 2000)]
# A syllable lasts this many windows, and a tap on the screen does not.
_SYLLABLE = 3
# In decibels below full scale.
_INAUDIBLE, _PLAINLY_AUDIBLE = -75, -45
_ABOVE_THE_ROOM = 4.5
_ROOM_PERCENTILE = 30


def is_silent(recording: bytes) -> bool:
    """It is quiet throughout, and for no syllable's length does it rise above its own hiss."""
    try:
        levels = np.concatenate([*_levels(recording)])
    except (*UNREADABLE, TooLargeError):
        return False
    if len(levels) < _SYLLABLE:
        return bool((levels < _PLAINLY_AUDIBLE).all())
    # In a clip of under a second, one word may fill nearly every window.
    is_short = len(levels) * _WINDOW < _RATE
    room = np.percentile(levels, 0 if is_short else _ROOM_PERCENTILE, axis=0)
    is_sound = (levels > np.clip(room + _ABOVE_THE_ROOM, _INAUDIBLE, _PLAINLY_AUDIBLE)).any(axis=1)
    return not sliding_window_view(is_sound, _SYLLABLE).all(axis=1).any()


def _levels(recording: bytes) -> Iterator[NDArray[np.float64]]:
    """For some windows at a time, the decibels of each in each band."""
    waiting = av.AudioFifo()
    with open_recording(recording) as file:
        for frame in mono_frames(file, _RATE):
            frame.pts = None
            waiting.write(frame)
            if waiting.samples >= 100 * _WINDOW:
                yield _drain(waiting)
    if waiting.samples >= _WINDOW:
        yield _drain(waiting)


def _drain(waiting: av.AudioFifo) -> NDArray[np.float64]:
    frame = waiting.read(waiting.samples // _WINDOW * _WINDOW)
    assert frame is not None
    windows = frame.to_ndarray().reshape(-1, _WINDOW) * _TAPER
    power = np.abs(np.fft.rfft(windows)) ** 2 * 2 / (_WINDOW * (_TAPER**2).sum())
    levels: NDArray[np.float64] = 10 * np.log10(
        np.add.reduceat(power, _BAND_STARTS, axis=1) + 1e-12
    )
    return levels
