"""sublid installed outside the checkout, where nothing can be written."""

import os
import subprocess
import sys
import sysconfig
import zipfile

import mock_corpora
import pytest
from runs import MADE_UP, ROOT, call, made_up_corpus, results, speaker_of

pytestmark = pytest.mark.peers


def install(folder, requirement):
    """A new environment that borrows this one's dependencies."""
    call([sys.executable, "-m", "venv", "--without-pip", folder])
    (site,) = folder.glob("lib/*/site-packages")
    call(
        [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "--no-deps", requirement],
        env=os.environ,
    )
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib") + "\n")
    return site


def test_a_read_only_wheel_trains_and_a_git_install_identifies(tmp_path):
    call(["git", "clone", "--quiet", ROOT, tmp_path / "clone"])
    call([sys.executable, "-m", "build", "--outdir", tmp_path, tmp_path / "clone"], env=os.environ)
    (wheel,) = tmp_path.glob("*.whl")
    assert {name.partition("/")[0].partition("-")[0] for name in zipfile.ZipFile(wheel).namelist()} == {
        "sublid"
    }
    install(tmp_path / "wheel", wheel)
    install(tmp_path / "git", f"git+file://{ROOT}")
    subprocess.run(["chmod", "-R", "a-w", tmp_path / "wheel"], check=True)
    obey_permissions = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    environment = {
        name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "SUBLID_PYTHON")
    }
    options = {"cwd": tmp_path, "env": {**environment, "XDG_CACHE_HOME": str(tmp_path / "cache")}}

    corpus = made_up_corpus(tmp_path / "corpus")
    sets = [f"--set={each}" for each in (*MADE_UP, "report=true", "systems=swrlm")]
    call(
        [
            *obey_permissions,
            tmp_path / "wheel/bin/sublid",
            "run",
            "--recipe=folders",
            f"--corpus={corpus}",
            *sets,
        ],
        **options,
    )
    assert results(tmp_path / "exp/folders")["systems"]["swrlm"]["accuracy"] > 0.95
    assert not list((tmp_path / "wheel").rglob("*.nbi"))
    assert not list(tmp_path.rglob(".venv"))
    subprocess.run(["chmod", "-R", "u+w", tmp_path / "wheel"], check=True)

    clip = mock_corpora.write_audio(tmp_path / "clip.wav", speaker_of()("en", 0, 0, 16000).samples, 16000)
    answers = [
        call(
            [tmp_path / each / "bin/sublid", "identify", "--model=exp/folders/model", clip], **options
        ).stdout
        for each in ("wheel", "git")
    ]
    assert answers[0] == answers[1]
    assert answers[0].split("\t")[1] in ("one", "two", "three")
    done = call([tmp_path / "git/bin/sublid", "run", "--name=folders", "--stage=10"], **options)
    assert "swrlm" in done.stdout
