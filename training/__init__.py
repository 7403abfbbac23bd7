"""Networks, heads, the training of members with Lightning, and their tuning with Optuna."""

from typing import TYPE_CHECKING

from foldwise.cohort.imports import on_first_use

if TYPE_CHECKING:
    from foldwise.training.executor import Progress, no_progress, started_runner
    from foldwise.training.gcn.choices import ALTERNATIVES, GcnChoices
    from foldwise.training.gcn.network import Gcn, streams, velocities_as_in
    from foldwise.training.hardware import Machine, batch_size_for, choose_device
    from foldwise.training.inference import apply_in_batches, exact_convolutions, for_inference, in_batches, on_cores
    from foldwise.training.jobs import save_weights, training_modules
    from foldwise.training.local import warming_workers
    from foldwise.training.members import Member, MemberStore, check_recipes
    from foldwise.training.networks import Network, as_inputs, build_network
    from foldwise.training.settings import Augmentation, ComputeSettings, Recipe
    from foldwise.training.trials import Bench, Trial
    from foldwise.training.tuning.figures import draw_history, draw_importances
    from foldwise.training.tuning.loop import Tuned, tune_recipe
    from foldwise.training.tuning.settings import TuneSettings
    from foldwise.training.tuning.space import Space, usual_space
else:
    __getattr__ = on_first_use(__file__)
