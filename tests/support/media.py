"""Files as phones make them."""

import io

import av
import numpy as np
from PIL import ExifTags, Image
from pillow_heif import register_heif_opener

PLACE = "+48.8584+002.2945/"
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
    """Half a second of a tone."""
    (muxer, codec), written = RECORDINGS[media_type], io.BytesIO()
    tone = (np.sin(np.arange(24_000) / 20) * 9000).astype("int16")[None]
    frame = av.AudioFrame.from_ndarray(tone, format="s16", layout="mono")
    frame.sample_rate, frame.pts = 48_000, 0
    with av.open(written, "w", "mp4" if with_film else muxer) as file:
        file.metadata.update(tags or {})
        sound = file.add_stream(codec, rate=48_000, layout="mono")
        if with_film:
            film = file.add_stream("mpeg4", rate=10, width=32, height=32)
            file.mux([*film.encode(av.VideoFrame(32, 32, "yuv420p")), *film.encode()])
        file.mux([*sound.encode(frame), *sound.encode()])
    return written.getvalue()


def seconds_of(content):
    with av.open(io.BytesIO(content)) as file:
        return sum(frame.samples / frame.sample_rate for frame in file.decode(audio=0))
