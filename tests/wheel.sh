#!/usr/bin/env bash
# Installs a wheel of this checkout, with freshly resolved dependencies, on the newest Python that they support.
# Then runs the plain tests against it, trains on Common Voice and identifies MP3s. Needs micromamba.
# Arguments go to pytest.
set -euo pipefail
cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.."

python_version=3.14 # onnxruntime has no wheel for 3.15
export SUBLID_SHARED=${SUBLID_SHARED:-$PWD/../shared}
unset PYTHONPATH SUBLID_PYTHON
work=$(mktemp -d)
trap 'rm -rf -- "$work"' EXIT

micromamba create --yes --quiet --prefix "$work/python" --channel conda-forge "python=$python_version" pip
PATH=$work/python/bin:$PATH
mkdir "$work/source"
git ls-files -z --cached --others --exclude-standard | tar --null --files-from=- -cf - | tar -xf - -C "$work/source"
cd "$work/source"
python -m pip wheel --quiet --no-deps --wheel-dir "$work" .
wheels=("$work"/sublid-*.whl)
python -m pip install --quiet --prefer-binary "${wheels[0]}" hypothesis pytest pytest-xdist
python -m pip freeze

rm -r sublid build sublid.egg-info
ln -s "$(python -P -c 'import sublid; print(*sublid.__path__)')" sublid # the tests can reach only the installed package
OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 pytest --quiet --numprocesses=auto --maxprocesses=4 --dist=loadfile "$@"

cd "$work"
corpus=$SUBLID_SHARED/corpora/commonvoice
sublid run --recipe commonvoice --corpus "$corpus" --set languages=de,es,ja --set max_hours=0.04 --set cut_seconds=
for language in de es ja; do
  clips=("$corpus/$language"/clips/*.mp3)
  sublid identify --model exp/commonvoice/model "${clips[0]}" | tee answer
  [[ $(cut -f 2 answer) == "$language" ]] || { echo "error: the clip is in $language" >&2 && exit 1; }
done
