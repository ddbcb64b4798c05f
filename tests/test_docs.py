"""The manual's commands and code, run as they are written, and the demo that they start with."""

import os
import re
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from mock_corpora import write_audio
from runs import ENVIRONMENT, ROOT, call, results, speaker_of

from sublid.corpus.datadir import read_data_dir
from sublid.decoding.paths import Decoding
from sublid.io.transcripts import read_ctm
from sublid.stages.archives import archive
from sublid.stages.features import speech_of
from sublid.systems.searches import unit_tier
from sublid.workflow.reopen import open_run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks_of(page):
    """The language, title and text of each fenced block."""
    return re.findall(
        r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```', page.read_text(encoding="utf-8"), re.M | re.S
    )


def follow(page, folder):
    """Saves the user's files, which have titles, and runs the shell and Python blocks; gives how many it ran."""
    environment = {**ENVIRONMENT, "PATH": f"{folder}/.venv/bin{os.pathsep}{os.environ['PATH']}"}
    count = 0
    for language, title, text in blocks_of(page):
        if title and "/" not in title and language != "diff":
            (folder / title).write_text(text)
        elif not title and language in ("sh", "python"):
            text = re.sub(r"^(tests/run.sh|pip install).*", "", text, flags=re.M)
            program = ["bash", "-e"] if language == "sh" else [sys.executable]
            call([*program, "-c", text], cwd=folder, env=environment)
            count += 1
    return count


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A user's folder with some synthetic speech, after the README's commands."""
    folder, speak = tmp_path_factory.mktemp("checkout"), speaker_of()
    for name in ("run.sh", "steps", "utils"):
        (folder / name).symlink_to(ROOT / name)
    (folder / ".venv").symlink_to(sys.prefix)
    for language, speaker, number in np.ndindex(2, 6, 2):
        name = ("en", "es")[language]
        samples = speak(name, speaker, number, 16000).samples
        for path in (
            f"my_audio/{name}/v{speaker}/{number}.wav",
            f"flat_audio/{name}_v{speaker}_{number}.wav",
            f"new_audio/{name}.wav",
            "clip.wav",
        ):
            write_audio(folder / path, samples, 16000)
    write_audio(folder / "clip.mp3", samples, 16000, "MP3")
    assert follow(PAGES[0], folder)
    return folder


@pytest.mark.peers
@pytest.mark.parametrize(
    "name", ["recipes", "ready-made", "extend", "steps", "files", "usage", "batches", "extending"]
)
def test_a_pages_commands_work(checkout, name):
    assert follow(ROOT / "docs" / f"{name}.md", checkout)


@pytest.mark.peers
def test_the_whole_demo_names_unseen_voices_and_finds_the_synthesisers_boundaries(checkout):
    assert results(checkout / "exp/demo")["systems"]["pdphm-s"]["accuracy"] >= 0.95
    demo = open_run(checkout / "exp/demo")
    (truth,) = map(read_ctm, (checkout / "data/demo/corpus").rglob("synthesiser.ctm"))
    stems = {
        utterance.id: Path(utterance.audio.path).stem
        for utterance in read_data_dir(checkout / "data/demo/train")
    }
    errors = []
    for tokenizer in demo.plan.phone_tokenizers:
        units, ends = (archive(demo, "alignments", f"{tokenizer.name}/{name}") for name in ("units", "ends"))
        for item in (item for item in speech_of(demo).training(tokenizer.language) if item.split == "train"):
            aligned = Decoding(units[item.id], ends[item.id], 0)
            ours = unit_tier(speech_of(demo).parts, tokenizer, speech_of(demo).pieces(item), [aligned])
            for start, _, phone in truth[stems[item.id]]:
                same = [abs(time - start) for time, _, name in ours if phone.startswith(name)]
                errors.append(min(same, default=np.inf))
    share = np.mean(np.array(errors) <= 0.03)
    print(f"{share:.1%} of {len(errors)} phone starts are within 30 ms")
    assert share >= 0.7


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_and_named_files_exist(page):
    text = page.read_text(encoding="utf-8")
    for link, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", text):
        assert (page.parent / link).exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / link).read_text(encoding="utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
    new = {title for language, title, _ in blocks_of(page) if language == "python"}
    for name in set(re.findall(r"\b(\w+/[\w/]+\.(?:py|sh))\b", text)) - new:
        assert (ROOT / name).exists() or (ROOT / "sublid" / name).exists(), name


def test_the_readme_shows_a_stage_as_run_sh_has_it():
    (shown,) = (text for language, _, text in blocks_of(PAGES[0]) if language == "bash")
    assert textwrap.indent(shown, "  ") in (ROOT / "run.sh").read_text()
