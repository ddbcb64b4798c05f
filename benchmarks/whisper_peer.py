"""faster-whisper at int8 on one thread, as a command that prints each file's top language and its posterior."""

import sys
from pathlib import Path

from benchmarks.timing import execute

_SCRIPT = """
import sys
import av
from faster_whisper import WhisperModel, decode_audio

opener = av.open  # PyAV 19 has lost an option that faster-whisper passes
av.open = lambda *given, metadata_errors=None, **options: opener(*given, **options)

model, allowed = WhisperModel(sys.argv[1], compute_type="int8", cpu_threads=1), sys.argv[2].split(",")
for path in sys.argv[3:]:
    ranked = model.detect_language(decode_audio(path))[2]
    print(path, *next(pair for pair in ranked if allowed == [""] or pair[0] in allowed), sep="\\t")
"""


def whisper_command(size: str, folder: Path, languages: set[str] | None = None) -> list[str]:
    """Converts the checkpoint into `folder`. The files go after the command."""
    converted = folder / f"faster-whisper-{size}"
    if not converted.exists():
        options = ["--quantization", "int8", "--copy_files", "tokenizer.json", "--output_dir", str(converted)]
        execute(
            Path(sys.executable).with_name("ct2-transformers-converter"),
            "--model",
            f"openai/whisper-{size}",
            *options,
        )
    return [sys.executable, "-c", _SCRIPT, str(converted), ",".join(languages or ())]
