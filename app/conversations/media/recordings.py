"""Checking a recording, and dropping its tags, which may say where it was made. It blocks."""

import io

import av
from av.container import InputContainer

# The media type and the muxer of each.
_BY_DEMUXER = {
    "ogg": ("audio/ogg", "ogg"),
    "mov": ("audio/mp4", "mp4"),
    "matroska": ("audio/webm", "webm"),
    "mp3": ("audio/mpeg", "mp3"),
    "wav": ("audio/wav", "wav"),
    "flac": ("audio/flac", "flac"),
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


def read_recording(content: bytes) -> tuple[str, bytes] | None:
    """Its media type and content, or None if it is no recording. It is never encoded again."""
    try:
        with av.open(io.BytesIO(content), "r", options=_OPTIONS, metadata_errors="ignore") as file:
            media_type, muxer = _BY_DEMUXER[file.format.name.partition(",")[0]]
            films = [
                v for v in file.streams.video if not v.disposition & v.disposition.attached_pic
            ]
            if films or not file.streams.audio:
                return None
            if not _is_plain(file):
                return media_type, _sound_alone(file, muxer)
            has_sound = next(file.decode(audio=0), None) is not None
            return (media_type, content) if has_sound else None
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
