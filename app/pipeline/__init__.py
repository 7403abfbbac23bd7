"""The stages of a study, in order, for images and skeletons alike."""

from foldwise.pipeline.entry import check, run, search
from foldwise.pipeline.result import Result

__all__ = ["Result", "check", "run", "search"]
