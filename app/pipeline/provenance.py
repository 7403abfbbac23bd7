"""The software that made a result."""

import re
from importlib import metadata


def versions() -> dict[str, str]:
    required = [line for line in metadata.requires("foldwise") or [] if "extra ==" not in line]
    return {name: metadata.version(name) for name in ("foldwise", *(re.split(r"[^\w-]", line)[0] for line in required))}
