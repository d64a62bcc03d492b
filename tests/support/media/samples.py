"""Files as phones make them."""

import io
import struct

import av
import numpy as np
from PIL import ExifTags, Image
from pillow_heif import register_heif_opener

PLACE = "+48.8584+002.2945/"
TONE = np.sin(np.arange(24_000) / 20) * 0.27
"""Half a second."""
RECORDINGS = {
    "audio/ogg": ("ogg", "libopus"),
    "audio/mp4": ("ipod", "aac"),
    "audio/webm": ("webm", "libopus"),
    "audio/mpeg": ("mp3", "libmp3lame"),
    "audio/wav": ("wav", "pcm_s16le"),
    "audio/flac": ("flac", "flac"),
}

register_heif_opener()


def photo(file_format="JPEG", colour="blue"):
    """64 by 32 with a red left half, to be turned a quarter clockwise, and tagged with a place."""
    image, exif, file = Image.new("RGB", (64, 32), colour), Image.Exif(), io.BytesIO()
    image.paste("red", (0, 0, 32, 32))
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSAreaInformation: PLACE.encode()}
    image.save(file, file_format, exif=exif.tobytes(), xmp=f"<x>{PLACE}</x>".encode())
    return file.getvalue()


def recording(media_type="audio/ogg", tags=None, *, with_film=False):
    return encoded(TONE, *RECORDINGS[media_type], tags, with_film=with_film)


def encoded(samples, muxer, codec, tags=None, *, with_film=False):
    """From 48,000 samples a second, where 1 is full scale."""
    written, whole_numbers = io.BytesIO(), (samples * 32_767).astype("int16")[None]
    frame = av.AudioFrame.from_ndarray(whole_numbers, format="s16", layout="mono")
    frame.sample_rate, frame.pts = 48_000, 0
    with av.open(written, "w", "mp4" if with_film else muxer) as file:
        file.metadata.update(tags or {})
        sound = file.add_stream(codec, rate=48_000, layout="mono")
        if with_film:
            film = file.add_stream("mpeg4", rate=10, width=32, height=32)
            file.mux([*film.encode(av.VideoFrame(32, 32, "yuv420p")), *film.encode()])
        file.mux([*sound.encode(frame), *sound.encode()])
    return written.getvalue()


def amr(seconds=0.5):
    """Noise, in frames of 20 ms. FFmpeg has no encoder for it here."""
    random = np.random.default_rng(0)
    return b"#!AMR\n" + b"".join(b"\x3c" + random.bytes(31) for _ in range(int(seconds * 50)))


def opus_in_caf():
    """The tone as an iPhone's Messages would keep it, which FFmpeg reads but cannot write."""
    with av.open(io.BytesIO(recording())) as file:
        packets = [bytes(packet) for packet in file.demux() if packet.size]
    sizes = b"".join(bytes([0x80 | len(packet) >> 7, len(packet) & 0x7F]) for packet in packets)
    chunks = {
        b"desc": struct.pack(">d4s5I", 48_000, b"opus", 0, 0, 960, 1, 0),
        b"pakt": struct.pack(">qqii", len(packets), 960 * len(packets), 0, 0) + sizes,
        b"data": bytes(4) + b"".join(packets),
    }
    framed = (kind + struct.pack(">q", len(data)) + data for kind, data in chunks.items())
    return b"caff\0\1\0\0" + b"".join(framed)


def seconds_of(content):
    with av.open(io.BytesIO(content)) as file:
        return sum(frame.samples / frame.sample_rate for frame in file.decode(audio=0))
