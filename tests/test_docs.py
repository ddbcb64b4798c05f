"""The manual's commands and code, run as they are written, and the demo that they start with."""

import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from mock_corpora import write_audio
from runs import ENVIRONMENT, ROOT, call, results, speaker_of

from sublid.corpus.datadir import read_data_dir
from sublid.decoding.decoder import Decoding
from sublid.io.transcripts import read_ctm
from sublid.running.files import archive, parts_of, speech_of, training_items
from sublid.running.run import Run
from sublid.systems.unit_scores import unit_tier

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def follow(page, folder):
    """Saves the blocks that have a title, and runs the shell and Python ones; gives how many it ran."""
    environment = {**ENVIRONMENT, "PATH": f"{folder}/.venv/bin{os.pathsep}{os.environ['PATH']}"}
    blocks = re.findall(
        r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```', page.read_text(encoding="utf-8"), re.M | re.S
    )
    count = 0
    for language, title, text in blocks:
        if title:
            (folder / title).write_text(text)
        elif language in ("sh", "python"):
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
            "clip.wav",
        ):
            write_audio(folder / path, samples, 16000)
    assert follow(PAGES[0], folder)
    return folder


@pytest.mark.peers
@pytest.mark.parametrize("name", ["recipes", "files", "usage", "extending"])
def test_a_pages_commands_work(checkout, name):
    assert follow(ROOT / "docs" / f"{name}.md", checkout)


@pytest.mark.peers
def test_the_whole_demo_names_unseen_voices_and_finds_the_synthesisers_boundaries(checkout):
    assert results(checkout / "exp/demo")["systems"]["pdphm-s"]["accuracy"] >= 0.95
    demo = Run(checkout / "exp/demo")
    (truth,) = map(read_ctm, (checkout / "data/demo/corpus").rglob("synthesiser.ctm"))
    stems = {
        utterance.id: Path(utterance.audio.path).stem
        for utterance in read_data_dir(checkout / "data/demo/train")
    }
    errors = []
    for tokenizer in demo.plan.phone_tokenizers:
        units, ends = (archive(demo, f"exp/alignments/{tokenizer.name}/{name}") for name in ("units", "ends"))
        for item in training_items(demo, tokenizer.language):
            aligned = Decoding(units[item.id], ends[item.id], 0)
            ours = unit_tier(parts_of(demo), tokenizer, aligned, speech_of(demo, item))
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
    for name in re.findall(r"\b(\w+/[\w/]+\.(?:py|sh))\b", text):
        assert (ROOT / name).exists() or (ROOT / "sublid" / name).exists(), name
