"""The files and patients that an ensemble was fitted on, as digests that tell nothing without their key."""

import hmac
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from filelock import FileLock

from foldwise.cohort.errors import InputError
from foldwise.cohort.storage import atomic, read_json, write_json

SEEN = "seen.json"
KEY = "overlap.key"


def workspace_key(workspace: Path) -> bytes:
    workspace.mkdir(parents=True, exist_ok=True)
    with FileLock(workspace / f"{KEY}.lock"):
        if not (workspace / KEY).exists():
            with atomic(workspace / KEY) as partial:
                partial.touch(0o600)
                partial.write_text(secrets.token_hex(32))
    return (workspace / KEY).read_bytes().strip()


@dataclass(frozen=True)
class Seen:
    key: bytes
    files: frozenset[str]
    groups: frozenset[str]

    @classmethod
    def of(cls, samples: pd.DataFrame, key: bytes) -> Self:
        # Without patients, a group is named by its path, which says nothing about another cohort's files.
        named = samples["stated_group"][samples["stated_group"] != samples["path"]]
        return cls(key, frozenset(_digests(key, samples["digest"])), frozenset(_digests(key, named)))

    def save(self, ensemble: Path) -> None:
        content = {
            "key_check": _digests(self.key, [KEY])[0],
            "files": sorted(self.files),
            "groups": sorted(self.groups),
        }
        write_json(ensemble / SEEN, content)

    @classmethod
    def load(cls, ensemble: Path, workspaces: Sequence[Path]) -> Self | None:
        """None if the ensemble holds no digests, or none of the workspaces their key."""
        if not (ensemble / SEEN).exists():
            return None
        stored = read_json(ensemble / SEEN)
        try:
            for key in ((place / KEY).read_bytes().strip() for place in workspaces if (place / KEY).exists()):
                if _digests(key, [KEY])[0] == stored["key_check"]:
                    return cls(key, frozenset(stored["files"]), frozenset(stored["groups"]))
        except (KeyError, TypeError) as error:
            raise InputError(f"{ensemble / SEEN} is damaged. Copy the ensemble again.") from error
        return None

    def knows_files(self, digests: Iterable[str]) -> np.ndarray:
        return np.array([digest in self.files for digest in _digests(self.key, digests)], bool)

    def knows_groups(self, groups: Iterable[str]) -> np.ndarray:
        return np.array([digest in self.groups for digest in _digests(self.key, groups)], bool)


def _digests(key: bytes, names: Iterable[str]) -> list[str]:
    return [hmac.digest(key, name.casefold().encode(), "sha256")[:12].hex() for name in names]
