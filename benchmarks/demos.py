"""The two demos' time and memory, and how much of that time is not training.

python -m benchmarks.demos
"""

import tempfile
from pathlib import Path

import loky

import foldwise
from benchmarks.processes import command

if __name__ == "__main__":
    for kind in ("images", "skeletons"):
        with tempfile.TemporaryDirectory() as scratch:
            seconds, memory = command(scratch, "demo", kind, "--out", "out")
            members = foldwise.Result.read(Path(scratch) / "out").results["members"]
        training = sum(member["seconds"] for member in members) / loky.cpu_count()
        print(f"demo {kind}: {seconds:.0f} s, {memory:.1f} GB; {seconds - training:.0f} s of it is not training")
