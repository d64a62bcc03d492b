"""Checking a recording, and dropping its tags, which may say where it was made. It blocks."""

import io
from typing import NamedTuple

import av
from av.container import InputContainer


class _Form(NamedTuple):
    media_type: str
    muxer: str


_BY_DEMUXER = {
    "ogg": _Form("audio/ogg", "ogg"),
    "mov": _Form("audio/mp4", "mp4"),
    "matroska": _Form("audio/webm", "webm"),
    "mp3": _Form("audio/mpeg", "mp3"),
    "wav": _Form("audio/wav", "wav"),
    "flac": _Form("audio/flac", "flac"),
}
# FFmpeg knows hundreds of formats, and some are playlists that name other files.
_OPTIONS = {
    "format_whitelist": ",".join(_BY_DEMUXER),
    "protocol_whitelist": "none",
    "export_all": "1",
    "export_xmp": "1",
}
_HARMLESS_TAGS = {
    *("encoder", "major_brand", "minor_version", "compatible_brands", "creation_time"),
    *("language", "handler_name", "vendor_id", "duration"),
}


class Recording(NamedTuple):
    media_type: str
    content: bytes


def read_recording(content: bytes) -> Recording | None:
    """None for anything else, such as a video. The sound itself is never encoded again."""
    try:
        with av.open(io.BytesIO(content), "r", options=_OPTIONS, metadata_errors="ignore") as file:
            form = _BY_DEMUXER[file.format.name.partition(",")[0]]
            films = [
                v for v in file.streams.video if not v.disposition & v.disposition.attached_pic
            ]
            if films or not file.streams.audio:
                return None
            if not _is_plain(file):
                return Recording(form.media_type, _sound_alone(file, form.muxer))
            has_sound = next(file.decode(audio=0), None) is not None
            return Recording(form.media_type, content) if has_sound else None
    except (av.FFmpegError, OSError, ValueError):
        return None


def _is_plain(file: InputContainer) -> bool:
    tags = {name.lower() for name in (*file.metadata, *file.streams[0].metadata)}
    return len(file.streams) == 1 and tags <= _HARMLESS_TAGS


def _sound_alone(file: InputContainer, muxer: str) -> bytes:
    written, sound = io.BytesIO(), file.streams.audio[0]
    with av.open(written, "w", muxer) as copy:
        stream = copy.add_stream_from_template(sound, opaque=True)
        for packet in file.demux(sound):
            if packet.size:
                packet.stream = stream
                copy.mux(packet)
    if not written.getvalue():
        raise ValueError("It holds no sound.")
    return written.getvalue()
