"""What a file's first bytes and its extension say about it."""

import re
from pathlib import PurePath

MAGIC_BYTES = 16
# A writer that cannot seek puts a size at least this large in the header.
STREAMED_BYTES = 10**9

SPHERE = b"NIST_1A"
OGG = b"OggS\0"
SNDFILE = re.compile(rb"(RIF[FX]|RF64)....WAVE|riff\.\x91|fLaC|OggS|FORM....AIF|\.snd\0|caff\0", re.S)
# Bare samples begin like this too, now and then.
MP3_SYNC = re.compile(rb"\xff[\xfb\xfa\xf3\xf2\xe3\xe2]")
_FFMPEG = re.compile(
    rb"ID3[\2-\4]|....ftyp(?!hei|avif|mif)|\x1aE\xdf\xa3|#!AMR|0&\xb2u|wvpk|RIFF....AVI |FLV\x01", re.S
)
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1f]")

# Extensions of audio without a header, with its encoding and rate. Those of Asterisk and SoX, and Albayzin's.
_HEADERLESS = {
    **dict.fromkeys(("ulaw", "ul", "mulaw", "ulw", "pcmu", "g711u"), ("mulaw", 8000)),
    **dict.fromkeys(("alaw", "al", "alw", "pcma", "g711a"), ("alaw", 8000)),
    **dict.fromkeys(("sln", "slin"), ("s16le", 8000)),
    **{f"sln{khz}": ("s16le", 1000 * khz) for khz in (12, 16, 24, 32, 48, 96, 192)},
    "sln44": ("s16le", 44100),
    "ses": ("s16le", 16000),
    "gsm": ("gsm", 8000),
    "g722": ("g722", 16000),
    "g723": ("g723_1", 8000),
    "g729": ("g729", 8000),
}
UNSTATED_EXTENSIONS = ("raw", "pcm")


def has_header(head: bytes) -> bool:
    """Whether a file's first `MAGIC_BYTES` bytes are unmistakably those of audio or video."""
    return head.startswith(SPHERE) or bool(SNDFILE.match(head) or _FFMPEG.match(head))


def is_text(head: bytes) -> bool:
    """Whether these are lines or words in UTF-8. Quiet A-law is all letters, with nothing between them."""
    if _CONTROL.search(head) or not (b"\n" in head or b" " in head):
        return False
    return "\ufffd" not in head.decode(errors="replace")[:-1]


def extension(name: str) -> str:
    return PurePath(name).suffix[1:].lower()


def headerless(name: str) -> tuple[str, int] | None:
    """The encoding and sample rate that the name's extension stands for."""
    return _HEADERLESS.get(extension(name))
