"""A system, a front end and a step, added to a copy of the checkout just as docs/extending.md says."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from mock_corpora import write_audio
from runs import ENVIRONMENT, MADE_UP, ROOT, call, made_up_corpus, redone, results, speaker_of
from test_docs import blocks_of

import sublid


@pytest.mark.peers
def test_each_takes_one_new_file_and_one_line(tmp_path):
    for folder in ("steps", "local", "recipes"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copytree(
        Path(sublid.__file__).parent, tmp_path / "sublid", ignore=shutil.ignore_patterns("recipe")
    )
    shutil.copy(ROOT / "run.sh", tmp_path)
    added = []
    for language, title, text in blocks_of(ROOT / "docs/extending.md"):
        if language == "diff":
            (context, line), old = (
                (line[1:] for line in text.splitlines(keepends=True)),
                (tmp_path / title).read_text(),
            )
            assert old.count(context) == 1
            (tmp_path / title).write_text(old.replace(context, context + line))
        elif "/" in title:
            (tmp_path / title).write_text(text)
        added += [language] * ("/" in title or language == "diff")
    assert added == 3 * ["python", "diff"]

    options = {"cwd": tmp_path, "env": {**ENVIRONMENT, "PYTHONPATH": str(tmp_path)}}
    sets = [f"--set={each}" for each in (*MADE_UP, "frontend=bands", "systems=unit-counts,swrlm")]
    command = [
        tmp_path / "run.sh",
        "--nj=1",
        "--recipe=folders",
        f"--corpus={made_up_corpus(tmp_path / 'corpus')}",
        *sets,
    ]
    call(command, **options)
    exp = tmp_path / "exp/folders"
    # These languages have the same sounds, equally often, in different orders.
    accuracy = {name: entry["accuracy"] for name, entry in results(exp)["systems"].items()}
    assert accuracy["swrlm"] > 0.9 > accuracy["unit-counts"]
    assert json.loads((exp / "minutes/minutes.json").read_text()).keys() == {"one", "two", "three"}
    clip = write_audio(tmp_path / "clip.wav", speaker_of()("en", 0, 0, 8000).samples, 8000)
    identify = [
        sys.executable,
        "-m",
        "sublid.cli",
        "identify",
        "--model",
        exp / "model",
        "--system=unit-counts",
        clip,
    ]
    assert call(identify, **options).stdout.split("\t")[1] in ("one", "two", "three")

    for name in ("sublid/systems/plan.py", "steps/cluster.py"):
        (tmp_path / name).write_text((tmp_path / name).read_text() + "# a comment\n")
    done = call(command, **options)
    assert redone(done) == []
    assert "count_minutes: up to date" in done.stdout
    script = tmp_path / "steps/cluster.py"
    script.write_text(script.read_text().replace("VERSION = ", "VERSION = 10"))
    assert redone(call(command, **options)) == ["cluster", "evaluate"]  # the results had been set aside
