#!/usr/bin/env bash
# Sets up .venv, then runs the linters and the tests. Other arguments go to pytest.
#   --peers   also install Kaldi, pomegranate and Whisper, and run the comparisons and the long tests.
#             Needs micromamba, and the Debian packages that .ci/run lists. Nothing may be skipped.
set -euo pipefail
cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.."

extras="test"
if [[ " $* " == *" --peers "* ]]; then
  extras=test,peers
  export SUBLID_KALDI=${SUBLID_KALDI:-$PWD/.peers/kaldi/bin}
  if [[ ! -x $SUBLID_KALDI/copy-feats ]]; then
    micromamba create --yes --quiet --prefix "$PWD/.peers/kaldi" --channel conda-forge 'kaldi=*=cpu*'
  fi
fi
python=$(utils/make_venv.sh "$extras")
PATH=$(dirname -- "$python"):$PATH

ruff check .
ruff format --check --quiet .
mypy sublid steps local utils benchmarks
shellcheck run.sh tests/*.sh utils/*.sh .ci/run
OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 pytest --quiet --numprocesses=auto --maxprocesses=4 --dist=loadfile "$@"
