"""Making a model's picture or speech fit to send, and marking the file as AI-made. Blocks."""

import io

import av
from PIL import Image

from app.adapters.ports import BadOutputError
from app.conversations.media.recordings import UNREADABLE, mono_frames, open_recording
from app.conversations.plan import Media
from app.kit.errors import InvalidError, TooLargeError
from app.personas.pictures import LONGEST_SIDE_IN_A_CHAT, read_picture

# The IPTC's term for what a generative model has made, which photo apps and networks look for.
_MADE_BY_A_MODEL = "http://cv.iptc.org/newscodes/digitalsourcetype/trainedAlgorithmicMedia"
_XMP = f"""\
<x:xmpmeta xmlns:x="adobe:ns:meta/">\
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">\
<rdf:Description rdf:about="" xmlns:Iptc4xmpExt="http://iptc.org/std/Iptc4xmpExt/2008-02-29/"\
 Iptc4xmpExt:DigitalSourceType="{_MADE_BY_A_MODEL}"/></rdf:RDF></x:xmpmeta>""".encode()
_TAGS = {"comment": "AI-generated speech", "digital_source_type": _MADE_BY_A_MODEL}
_OPUS_RATE, _OPUS_BITS_PER_SECOND = 48_000, 32_000
_MOST_SECONDS = 300


def as_photo(drawn: bytes, description: str) -> Media:
    try:
        picture = read_picture(drawn, LONGEST_SIDE_IN_A_CHAT)
    except InvalidError:
        raise BadOutputError("The image endpoint's answer is no picture.") from None
    image, written = Image.open(io.BytesIO(picture.content)), io.BytesIO()
    image.convert("RGB").save(written, "JPEG", quality=88, xmp=_XMP)
    return Media("image", description, "image/jpeg", written.getvalue())


def as_voice_note(spoken: bytes, words: str) -> Media:
    """Ogg Opus, which chat networks play as a voice note."""
    written, samples = io.BytesIO(), 0
    try:
        with open_recording(spoken) as file, av.open(written, "w", "ogg") as note:
            stream = note.add_stream("libopus", _OPUS_RATE, layout="mono")
            stream.bit_rate = _OPUS_BITS_PER_SECOND
            stream.metadata.update(_TAGS)
            for frame in mono_frames(file, _OPUS_RATE):
                if (samples := samples + frame.samples) > _MOST_SECONDS * _OPUS_RATE:
                    raise BadOutputError("The speech endpoint's answer lasts over five minutes.")
                note.mux(stream.encode(frame))
            note.mux(stream.encode())
    except (*UNREADABLE, IndexError, TooLargeError):
        samples = 0
    if not samples:
        raise BadOutputError("The speech endpoint's answer is no recording.")
    return Media("audio", words, "audio/ogg", written.getvalue(), samples / _OPUS_RATE)
