"""All the settings of a study."""

from typing import Self

from pydantic import Field, model_validator

from foldwise.cohort import DataSettings, ImageSettings, PoseSettings, Settings, SplitSettings, case_variants
from foldwise.ensembles import FusionSettings, SearchSettings
from foldwise.evaluation import EvidenceSettings
from foldwise.explain import AuditSettings, ExplainSettings
from foldwise.mlflow import PromotionSettings, TrackingSettings
from foldwise.training import ComputeSettings, Recipe, TuneSettings


class Study(Settings):
    name: str = Field(pattern=r"^\w[\w.-]{0,99}$", description="Of the experiment and the registered model.")
    preset: str = "standard"
    seed: int = Field(0, ge=0, lt=2**31)
    data: DataSettings = DataSettings()
    split: SplitSettings = SplitSettings()
    images: ImageSettings = ImageSettings()
    poses: PoseSettings = PoseSettings()
    recipes: tuple[Recipe, ...] = Field(min_length=1, max_length=100)
    fusion: FusionSettings = FusionSettings()
    tune: TuneSettings = TuneSettings()
    search: SearchSettings = SearchSettings()
    evidence: EvidenceSettings = EvidenceSettings()
    explain: ExplainSettings = ExplainSettings()
    audit: AuditSettings = AuditSettings()
    compute: ComputeSettings = ComputeSettings()
    tracking: TrackingSettings = TrackingSettings()
    promotion: PromotionSettings = PromotionSettings()

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        names = [recipe.name for recipe in self.recipes]
        if len(set(names)) < len(names) or case_variants(names):
            raise ValueError("each recipe needs a name of its own")
        if self.fusion.method == "paper" and not self.split.validation:
            raise ValueError("fusion.method `paper` fits on the validation part, so it needs split.validation")
        if self.fusion.method == "paper" and self.evidence.threshold.stated:
            raise ValueError("fusion.method `paper` decides at 0.5, so it takes no evidence.threshold")
        if self.evidence.site_matrix and self.split.outer_folds:
            raise ValueError("evidence.site_matrix needs one test part, so it can't have split.outer_folds")
        budget, is_by_members = self.fusion.budget, self.fusion.cost == "members"
        least = {"paper": 1, "evolved": self.split.folds, "median": self.split.folds * len(names)}[self.fusion.method]
        if budget and is_by_members and budget < least:
            raise ValueError(f"fusion.budget must be at least {least}, the members of the smallest ensemble")
        return self
