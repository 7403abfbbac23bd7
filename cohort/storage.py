"""Atomic files named by a key of their inputs: the one mechanism behind resume and reuse."""

import hashlib
import json
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from foldwise.cohort.errors import InputError

FORMAT = 1


def key_of(*inputs: Any) -> str:
    """A short digest of anything that JSON can hold, settings and arrays included."""
    text = json.dumps(to_jsonable_python(inputs, fallback=lambda array: array.tolist()), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def seed_of(*inputs: Any) -> int:
    return int(key_of(*inputs)[:7], 16)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a path for a file or folder that takes the target's place only once it is complete."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".partial-{uuid.uuid4().hex[:8]}-{target.name}")
    try:
        yield partial
        if partial.is_dir():
            remove(target)
        partial.replace(target)
    finally:
        remove(partial)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_bytes(path: Path, content: bytes | memoryview) -> None:
    with atomic(path) as partial:
        partial.write_bytes(content)


def write_json(path: Path, content: dict[str, Any]) -> None:
    plain = to_jsonable_python({"format": FORMAT, **content}, inf_nan_mode="null")
    write_text(path, json.dumps(plain, indent=1, ensure_ascii=False) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    """What `write_json` wrote, less the format number."""
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
        is_newer = content.pop("format") > FORMAT
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} is missing, damaged or not written by foldwise ({error}).") from error
    if is_newer:
        raise InputError(f"{path} was written by a newer foldwise. Upgrade foldwise to open it.")
    return content
