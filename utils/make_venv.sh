#!/usr/bin/env bash
# Makes the checkout's .venv, or brings it up to date, and prints the path of its Python.
# usage: make_venv.sh [EXTRAS]     for example: make_venv.sh test,peers
set -euo pipefail

root=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv
extras=${1-}
marker=$venv/installed${extras:+-$extras}
wanted="$root $(cksum <"$root/setup.cfg")"

if [[ ! -f $marker || $(<"$marker") != "$wanted" ]]; then
  if [[ ! -w $root ]]; then
    echo "error: cannot make $venv; install the package elsewhere with pip and use 'sublid run'" >&2
    exit 1
  fi
  if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "error: sublid needs python3, version 3.11 or newer" >&2
    exit 1
  fi
  echo "Installing sublid and its dependencies into $venv" >&2
  python3 -m venv "$venv" >&2
  # An older wheel is better than compiling, say, the newest PyAV on a macOS that it has no wheel for.
  "$venv/bin/python" -m pip install --quiet --prefer-binary --editable "$root${extras:+[$extras]}" >&2
  echo "$wanted" | tee "$venv/installed" >"$marker"
fi
echo "$venv/bin/python"
