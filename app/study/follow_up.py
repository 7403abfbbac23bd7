"""Settings for work on a finished ensemble: those of its study, where that is at hand, under the user's changes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from foldwise.cohort import DataSettings, InputError, Settings, validate
from foldwise.evaluation import EvidenceSettings
from foldwise.explain import AuditSettings, ExplainSettings
from foldwise.study.loading import Tree, merged, nested, read_study_file
from foldwise.training import ComputeSettings


class ModelSettings(Settings):
    data: DataSettings = DataSettings()
    poses: dict[str, Any] = {}  # noqa: RUF012
    images: dict[str, Any] = {}  # noqa: RUF012
    """What differs in new files. The ensemble holds the rest."""
    evidence: EvidenceSettings = EvidenceSettings()
    explain: ExplainSettings = ExplainSettings()
    audit: AuditSettings = AuditSettings()
    compute: ComputeSettings = ComputeSettings()


def by_section(changes: Mapping[str, Any], sections: Sequence[str]) -> Tree:
    tree: Tree = {section: {} for section in sections}
    for key, value in changes.items():
        if key.partition(".")[0] not in sections or not ("." in key or isinstance(value, dict)):
            raise InputError(f"'{key}' can't be set here. Only {', '.join(f'{name}.*' for name in sections)} can.")
        tree = merged(tree, nested(key, value))
    return tree


def settings_for_model(
    study_folder: Path | None, changes: Mapping[str, Any], sections: Sequence[str], inherited: Sequence[str]
) -> ModelSettings:
    stored = read_study_file(study_folder / "study.yaml") if study_folder else {}
    kept = {section: stored[section] for section in inherited if section in stored}
    if "compute" in kept:
        # The folder may have come from a machine with other hardware.
        kept["compute"] = {"scheduler": kept["compute"].get("scheduler")}
    return validate(ModelSettings, merged(kept, by_section(changes, sections)))
