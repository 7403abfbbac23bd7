"""Real servers on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(port, *words, **options):
    url = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-P", "-m", *map(str, words)]
    process = subprocess.Popen(command, start_new_session=True, **options)
    try:
        for _ in range(360):
            assert process.poll() is None, "the server exited"
            try:
                urllib.request.urlopen(f"{url}/health", timeout=5).close()
                break
            except OSError:
                time.sleep(0.25)
        yield url
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
