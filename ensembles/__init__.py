"""Fusion trees and their evolution, architecture search, and the saved ensemble."""

from typing import TYPE_CHECKING

from foldwise.cohort.imports import on_first_use

if TYPE_CHECKING:
    from foldwise.ensembles.assembly import BASELINE, ENSEMBLE, Assembly, assemble
    from foldwise.ensembles.blueprint import Outcome
    from foldwise.ensembles.ensemble import BLUEPRINT, Ensemble, save_ensemble
    from foldwise.ensembles.fusion.classifier import FusionTreeClassifier
    from foldwise.ensembles.fusion.drawing import draw_search, draw_tree
    from foldwise.ensembles.fusion.files import Layout, read_predictions
    from foldwise.ensembles.fusion.fusion import Fusion, pool_items
    from foldwise.ensembles.fusion.inputs import as_probabilities, check_size
    from foldwise.ensembles.fusion.selection import fit_fusion
    from foldwise.ensembles.module import EnsembleModule
    from foldwise.ensembles.search.loop import search_architectures
    from foldwise.ensembles.settings import FusionSettings, SearchSettings
else:
    __getattr__ = on_first_use(__file__)
