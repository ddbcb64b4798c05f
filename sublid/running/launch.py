"""run.sh's way to a step: `skip` it if its record matches, `redo` it, or `check` it and refuse if stale."""

import runpy
import sys
from pathlib import Path

from sublid.errors import SublidError, reported
from sublid.running import processes
from sublid.running.run import Run


def main(mode: str, stage: str, script: str, exp: str, *options: str) -> None:
    name = Path(script).stem
    reason = Run(Path(exp)).why_stale(name)
    if mode == "check":
        if reason:
            raise SublidError(
                f"stage {stage} ({name}) is missing or stale: {reason}. Use --stage {stage}, or leave --stage out"
            )
    elif mode == "skip" and not reason:
        print(f"  {name}: up to date")
    else:
        print(f"  {name}", flush=True)
        processes.prepare_process()
        processes.die_with_parent()
        sys.argv = [script, exp, *options]
        runpy.run_path(script, run_name="__main__")


if __name__ == "__main__":
    with reported():
        main(*sys.argv[1:])
