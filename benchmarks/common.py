"""What the benchmarks share."""

import json
import os
import sys
import time
from pathlib import Path

RATIOS = "FOLDWISE_RATIOS"
"""Names a file that gains a line of JSON for each ratio."""


def data_folder():
    return Path(os.environ.get("FOLDWISE_DATA") or sys.exit("Set FOLDWISE_DATA to the folder of real data.")).resolve()


def timed(function, *arguments):
    started = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - started, result


def report(name, value, target, is_met):
    print(f"{name}: {value} (target {target}: {'met' if is_met else 'MISSED'})", flush=True)


def report_ratio(name, peer, ratio, target, detail=""):
    """Above 1, foldwise is ahead."""
    report(f"{name}, against {peer}", f"{ratio:.3g}x{', ' * bool(detail)}{detail}", f"{target}x", ratio >= target)
    if file := os.environ.get(RATIOS):
        with Path(file).open("a") as stream:
            print(json.dumps({"name": name, "peer": peer, "ratio": float(ratio), "target": target}), file=stream)
