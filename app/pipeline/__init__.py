"""The stages of a study, in order, for images and skeletons alike."""

from typing import TYPE_CHECKING

from foldwise.cohort.imports import on_first_use

if TYPE_CHECKING:
    from foldwise.pipeline.entry import check, run, search
    from foldwise.pipeline.result import Result
else:
    __getattr__ = on_first_use(__file__)
