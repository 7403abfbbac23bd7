"""A saved ensemble as users hold it."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from foldwise.cohort import Advance, DataSettings, InputError, read_samples, unobserved, validate
from foldwise.ensembles import BLUEPRINT, Ensemble
from foldwise.explain import ExplainSettings

if TYPE_CHECKING:
    from foldwise.explain import Explanation

Data = str | Path | Sequence[str | Path]


class Model(Ensemble):
    """`module` is the whole ensemble as a `torch.nn.Module`."""

    _download: tempfile.TemporaryDirectory[str] | None = None

    def predict(self, data: Data, columns: dict[str, str] | None = None, site: str | None = None) -> pd.DataFrame:
        """A row for each sample of a manifest, a folder, a file or a list of files.

        `columns` names a manifest's `path`, `label` or `group` column, where it is unusual. `site` is that of all the
        files, for an ensemble that hides regions by site.
        """
        return self.predict_with_windows(data, columns, site=site)[0]

    def predict_with_windows(
        self, data: Data, columns: dict[str, str] | None = None, advance: Advance = unobserved, site: str | None = None
    ) -> tuple[pd.DataFrame, pd.DataFrame | None]:
        """Also the risk over time: for recordings, a row for each window."""
        if isinstance(data, str | Path):
            samples = read_samples(Path(data), validate(DataSettings, columns or {}, "data"))
        else:
            samples = pd.DataFrame({"path": [str(file) for file in data], "file": [Path(file) for file in data]})
        outcome, facts = self.run(samples.assign(site=site) if site else samples, advance)
        has_windows = self.blueprint.reader.kind == "skeletons"
        return outcome.table(samples), outcome.window_table(samples, list(facts["seconds"])) if has_windows else None

    def explain(
        self,
        file: str | Path,
        method: str = "merged",
        target: str | None = None,
        seed: int = 0,
        member: str | None = None,
        site: str | None = None,
        **settings: float | str | None,
    ) -> "Explanation":
        """Explain the predicted class, or `target`; of the whole ensemble, or of one `member` or recipe.

        Other keywords are the study file's `explain` settings.
        """
        from foldwise.explain import explain

        return explain(
            self.only(member) if member else self,
            Path(file),
            method,
            target,
            validate(ExplainSettings, settings),
            seed,
            site,
        )


def load(
    model: str | Path,
    *,
    allow_import: bool = False,
    device: str = "auto",
    poses: dict[str, object] | None = None,
    images: dict[str, object] | None = None,
) -> Model:
    """Open a study folder, or an MLflow URI such as `models:/ecg/1`.

    A custom network's code is imported only with `allow_import`. `poses` describes new recordings where
    they differ from those of the study: `fps`, `frame_size` and `person`. `images` may add `regions` to hide.
    """
    download = None
    if str(model).startswith(("models:/", "runs:/")):
        from foldwise.mlflow import fetch_ensemble

        download = tempfile.TemporaryDirectory(prefix="foldwise-")
        folder = fetch_ensemble(str(model), Path(download.name))
    else:
        folder = Path(model) if (Path(model) / BLUEPRINT).exists() else Path(model) / "ensemble"
    if not (folder / BLUEPRINT).exists():
        raise InputError(f"{model} holds no ensemble. Give a finished study's folder, or a URI like models:/NAME/1.")
    loaded = Model(folder.resolve(), allow_import, device)
    loaded._download = download
    if poses:
        loaded.blueprint = loaded.blueprint.for_recordings(poses)
    if images:
        loaded.blueprint = loaded.blueprint.for_images(images)
    return loaded
