"""Making a recording fit to keep: playable, and without tags that say where it was made. Blocks."""

import io
from collections.abc import Iterator
from typing import NamedTuple

import av
from av.container import InputContainer

from app.kit.errors import TooLargeError

UNREADABLE = (av.FFmpegError, OSError, ValueError)


class _Format(NamedTuple):
    media_type: str
    muxer: str
    codecs: tuple[str, ...]


# What browsers play and transcription endpoints take, by FFmpeg's demuxer. The rest becomes MP3.
_KEPT_AS_IT_IS = {
    "ogg": _Format("audio/ogg", "ogg", ("opus", "vorbis", "flac")),
    "mov": _Format("audio/mp4", "mp4", ("aac", "opus")),
    "matroska": _Format("audio/webm", "webm", ("opus", "vorbis")),
    "mp3": _Format("audio/mpeg", "mp3", ("mp3",)),
    "wav": _Format("audio/wav", "wav", ("pcm_u8", "pcm_s16le", "pcm_s24le", "pcm_f32le")),
    "flac": _Format("audio/flac", "flac", ("flac",)),
}
_CONVERTED = ("aac", "ac3", "aiff", "amr", "asf", "au", "caf", "w64")
# FFmpeg knows hundreds of formats, and some are playlists that name other files.
_OPTIONS = {
    "format_whitelist": ",".join([*_KEPT_AS_IT_IS, *_CONVERTED]),
    "protocol_whitelist": "none",
    "max_pixels": "1",  # No cover picture is decoded, so a huge one costs nothing.
    "export_all": "1",
    "export_xmp": "1",
}
_HARMLESS_TAGS = {
    *("encoder", "major_brand", "minor_version", "compatible_brands", "creation_time"),
    *("language", "handler_name", "vendor_id", "duration"),
}
# An hour of this fits in the limit of an upload.
_MP3_RATE, _MP3_BITS_PER_SECOND = 24_000, 48_000
_MOST_SECONDS = 3600
_STEREO_SAMPLES_PER_SECOND = 2 * 48_000


def read_recording(content: bytes) -> tuple[str, bytes] | None:
    """Its media type and content, or None if it is no recording."""
    try:
        with open_recording(content) as file:
            films = [
                v for v in file.streams.video if not v.disposition & v.disposition.attached_pic
            ]
            if films or not file.streams.audio or not file.streams.audio[0].codec_context:
                return None
            kept = _KEPT_AS_IT_IS.get(file.format.name.partition(",")[0])
            if (
                not kept
                or file.streams.audio[0].codec_context.codec.canonical_name not in kept.codecs
            ):
                return "audio/mpeg", _as_mp3(file)
            if not _is_plain(file):
                return kept.media_type, _sound_alone(file, kept.muxer)
            has_sound = next(file.decode(audio=0), None) is not None
            return (kept.media_type, content) if has_sound else None
    except UNREADABLE:
        return None


def open_recording(content: bytes) -> InputContainer:
    return av.open(io.BytesIO(content), "r", options=_OPTIONS, metadata_errors="ignore")


def mono_frames(file: InputContainer, rate: int) -> Iterator[av.AudioFrame]:
    """Its sound as floats. A damaged packet, such as a last one that was cut short, is skipped."""
    resampler, seconds = av.AudioResampler("fltp", "mono", rate), 0.0
    for packet in file.demux(file.streams.audio[0]):
        try:
            frames = packet.decode()
        except av.FFmpegError:
            continue
        for frame in frames:
            # A high rate, or many channels, is slower to decode, and so counts for more.
            samples = frame.samples * frame.layout.nb_channels
            seconds += max(frame.samples / frame.sample_rate, samples / _STEREO_SAMPLES_PER_SECOND)
            if seconds > _MOST_SECONDS:
                message = "A recording in this format may last an hour. Send it as MP3, M4A or Ogg."
                raise TooLargeError("recording_too_long", message)
            frame.pts = None
            yield from resampler.resample(frame)
    yield from resampler.resample(None)


def _is_plain(file: InputContainer) -> bool:
    """An MP4 that calls itself 3GP or QuickTime is refused by some endpoints."""
    tags = {name.lower() for name in (*file.metadata, *file.streams[0].metadata)}
    is_misnamed = file.metadata.get("major_brand", "").startswith(("3g", "qt"))
    return len(file.streams) == 1 and tags <= _HARMLESS_TAGS and not is_misnamed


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


def _as_mp3(file: InputContainer) -> bytes:
    written, has_sound = io.BytesIO(), False
    with av.open(written, "w", "mp3") as copy:
        stream = copy.add_stream("libmp3lame", _MP3_RATE, layout="mono")
        stream.bit_rate = _MP3_BITS_PER_SECOND
        for frame in mono_frames(file, _MP3_RATE):
            has_sound = True
            copy.mux(stream.encode(frame))
        if not has_sound:
            raise ValueError("It holds no sound.")
        copy.mux(stream.encode())
    return written.getvalue()
