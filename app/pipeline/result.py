"""A finished study."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.cohort import DataSettings, InputError, names_any, read_json, read_samples, read_table
from foldwise.pipeline.folder import REFERENCE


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


def stored_samples(folder: Path, data: DataSettings) -> pd.DataFrame:
    """The samples whose predictions by the saved ensemble a study holds, with their groups and `p_` columns."""
    if not (manifest := Path(str(data.manifest))).exists():
        raise InputError(f"The study's data are no longer at {manifest}. Correct data.manifest in its study.yaml.")
    file = folder / REFERENCE if (folder / REFERENCE).exists() else folder / "predictions.csv"
    stored = read_table(file, names_any()).drop_duplicates("path").set_index("path").filter(regex="^(group$|p_)")
    samples = read_samples(manifest, data)
    if (samples := samples[samples["path"].isin(stored.index)]).empty:
        raise InputError(f"{manifest} no longer lists the files of {file}.")
    return samples.assign(**stored.loc[samples["path"]].set_axis(samples.index))
