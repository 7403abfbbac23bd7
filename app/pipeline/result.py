"""A finished study."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.cohort.storage import read_json


@dataclass(frozen=True)
class Result:
    folder: Path
    results: dict[str, Any]
    """The content of `results.json`."""

    @classmethod
    def read(cls, folder: Path) -> "Result":
        return cls(folder, read_json(folder / "results.json"))

    @property
    def model_uri(self) -> str | None:
        return self.results["model_uri"]

    @property
    def run_id(self) -> str | None:
        return self.results["run_id"]

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each model and metric."""
        scored = self.results[self.results["scored_part"]]
        return pd.DataFrame(
            {"model": model, "metric": metric} | entry for model in scored for metric, entry in scored[model].items()
        )

    def __fspath__(self) -> str:
        return str(self.folder)
