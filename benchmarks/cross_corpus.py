"""Models that were trained on Common Voice meet other corpora: YouTube speech and telephone prompts.

The runs are those of accuracy.py, and the clips are dealt out among their folds' models. `hard8` is the task
to watch, since its languages are close relatives. Unknown options go to run.sh.
"""

import argparse
from pathlib import Path

from benchmarks.accuracy import run_folds
from benchmarks.fit_tiers import wild
from benchmarks.made_recordings import samples_of
from benchmarks.recordings import share
from benchmarks.sounds import RATE, files_of
from sublid.errors import reported
from sublid.languages import matching_labels
from sublid.model import Model

# Each package has one voice.
_PROMPTS = {name: f"asterisk-core-sounds-{name}-wav" for name in ("en", "es", "it")}
_OTHER_PROMPTS = {"es": "asterisk-prompt-es-co", "it": "asterisk-prompt-it-menardi-wav"}
_SECONDS = (2, 30)


def prompts(packages: dict[str, str], folder: Path, count: int) -> list[tuple[Path, str]]:
    clips = []
    for language, package in packages.items():
        paths = files_of({package: r"^(?!.*/silence/).*\.(wav|gsm)"}, folder)
        clips += [(p, language) for p in paths if _SECONDS[0] <= len(samples_of(p)) / RATE <= _SECONDS[1]][
            :count
        ]
    return clips


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("task", type=Path, help="a manifest with a fold column, in the folder of wild.tsv")
    parser.add_argument("sounds", type=Path, help="keeps Debian's packages between runs")
    parser.add_argument("--count", type=int, default=110, help="prompts of each voice")
    parser.add_argument("--work-dir", type=Path, default=Path())
    parser.add_argument("--name", default="accuracy", help="the start of the runs' names")
    arguments, options = parser.parse_known_args()
    models = [
        Model(run / "model") for run in run_folds(arguments.task, arguments.work_dir, arguments.name, options)
    ]
    sets = {
        "wild": [(clip.path, clip.language) for clip in wild(arguments.task.parent.parent)],
        "prompts": prompts(_PROMPTS, arguments.sounds, arguments.count),
        "prompts of other voices": prompts(_OTHER_PROMPTS, arguments.sounds, arguments.count),
    }
    for name, clips in sets.items():
        known = [
            (path, own) for path, language in clips for own in matching_labels(language, models[0].languages)
        ]
        found = [models[n % len(models)].identify(path) for n, (path, _) in enumerate(known)]
        tops = [max(each.scores, key=each.scores.__getitem__) if each.scores else None for each in found]
        right = [top == language for top, (_, language) in zip(tops, known)]
        rejected = [each.reason == "unknown language" for each in found]
        print(f"{name}: top language right {share(right)}, called unknown {share(rejected)}", flush=True)


if __name__ == "__main__":
    with reported():
        main()
