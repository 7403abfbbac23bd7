"""Run the benchmarks one after the other, each in a process of its own, on a machine that does nothing else."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common import RATIOS

NAMES = (
    *("bootstrap", "copies", "skeleton_prediction", "skeleton_audit", "serving", "explanations", "fusion_speed"),
    *("fusion_quality", "coverage", "demos", "commands", "scale", "tuning", "training", "architecture_search"),
)


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"By default all: {', '.join(NAMES)}.")
    parser.add_argument("--json", action="store_true", help="Print a list of name, peer, ratio and target.")
    options = parser.parse_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"there is no benchmark {', '.join(sorted(unknown))}")
    failed, log = [], sys.stderr if options.json else sys.stdout
    with tempfile.TemporaryDirectory() as scratch:
        (ratios := Path(scratch) / "ratios").touch()
        for name in options.names or NAMES:
            print(f"== {name}", file=log, flush=True)
            command = [sys.executable, "-m", f"benchmarks.{name}"]
            failed += [name] * bool(
                subprocess.run(command, stdout=log, env=os.environ | {RATIOS: str(ratios)}).returncode
            )
        if options.json:
            print(json.dumps([json.loads(line) for line in ratios.read_text().splitlines()], indent=1))
    sys.exit(f"Could not run: {', '.join(failed)}." if failed else 0)


main()
