"""What the benchmarks share."""

import os
import sys
import time
from pathlib import Path


def data_folder():
    return Path(os.environ.get("FOLDWISE_DATA") or sys.exit("Set FOLDWISE_DATA to the folder of real data.")).resolve()


def timed(function, *arguments):
    started = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - started, result


def report(name, value, target, is_met):
    print(f"{name}: {value} (target {target}: {'met' if is_met else 'MISSED'})", flush=True)
