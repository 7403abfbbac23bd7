"""Fit one network with Lightning."""

import copy
import logging
import math
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytorch_lightning as lightning
import torch
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.types import LRSchedulerConfigType, OptimizerLRScheduler
from torch import Tensor, nn

from foldwise.training.augment import AUGMENTERS, mix_pairs
from foldwise.training.batches import Batches
from foldwise.training.checkpoint import load_checkpoint, random_states, restore_random_states, save_checkpoint
from foldwise.training.networks import as_inputs
from foldwise.training.settings import Recipe

Batch = tuple[np.ndarray, Tensor]
History = list[dict[str, float]]
MAX_GRADIENT_NORM = 5.0
RATE_STEPS = 4
PLATEAU_EPOCHS = 3


class MemberModule(lightning.LightningModule):
    """`prepare` is the frozen trunk, or nothing where the batches already hold its features."""

    class_weights: Tensor

    def __init__(
        self,
        prepare: nn.Module,
        tuned: nn.Module,
        recipe: Recipe,
        kind: str,
        class_weights: Tensor,
        precision: str,
        checkpoint: Path,
        on_epoch: Callable[[History], None],
    ) -> None:
        super().__init__()
        self.prepare, self.tuned = prepare.eval(), tuned.train()
        if recipe.keep_norms:
            norms = [layer for layer in tuned.modules() if isinstance(layer, nn.BatchNorm2d)]
            for norm in norms[: len(norms) * (RATE_STEPS - 1) // RATE_STEPS]:
                norm.eval()
        self.recipe, self.kind, self.on_epoch = recipe, kind, on_epoch
        self.uses_bfloat16 = precision == "bfloat16"
        self.register_buffer("class_weights", class_weights)
        self.history: History = []
        self.best_state: dict[str, Tensor] | None = None
        self.checkpoint, self._stored = checkpoint, load_checkpoint(checkpoint)
        if self._stored:
            self.tuned.load_state_dict(self._stored["weights"])
            self.history, self.best_state = self._stored["history"], self._stored["best"]
        self.resumed_after = len(self.history)

    def on_train_epoch_start(self) -> None:
        # At the end of an epoch, Lightning has yet to step a schedule that watches it.
        steppers = [*self.trainer.optimizers, *(config.scheduler for config in self.trainer.lr_scheduler_configs)]
        if self._stored:
            for stepper, state in zip(steppers, self._stored["steppers"], strict=True):
                stepper.load_state_dict(state)  # type: ignore[attr-defined]
            restore_random_states(self.device, self._stored["random"])
            self._stored = None
        elif self.history:
            learnt = {"weights": self.tuned.state_dict(), "best": self.best_state, "history": self.history}
            stepping = [stepper.state_dict() for stepper in steppers]  # type: ignore[attr-defined]
            save_checkpoint(self.checkpoint, learnt | {"steppers": stepping, "random": random_states(self.device)})

    def training_step(self, batch: Batch) -> Tensor:
        inputs, targets = self._unpack(batch)
        inputs = AUGMENTERS[self.kind](inputs, self.recipe.augment)
        if self.recipe.augment.mixup:
            inputs, targets = mix_pairs(inputs, targets, self.recipe.augment.mixup)
        return self._loss("train_loss", inputs, targets)

    def validation_step(self, batch: Batch) -> None:
        self._loss("stopping_loss", *self._unpack(batch))

    def on_train_epoch_end(self) -> None:
        losses = {name: float(value) for name, value in self.trainer.callback_metrics.items()}
        self.history.append(losses)
        if not all(map(math.isfinite, losses.values())):
            self.trainer.should_stop = True
        elif "stopping_loss" in losses:
            since_best = len(self.history) - 1 - int(np.argmin([epoch["stopping_loss"] for epoch in self.history]))
            self.trainer.should_stop = since_best >= self.recipe.patience
            if not since_best:
                self.best_state = copy.deepcopy(self.tuned.state_dict())
        self.on_epoch(self.history)

    def configure_optimizers(self) -> OptimizerLRScheduler:
        recipe, parameters = self.recipe, list(self.tuned.parameters())
        by_setting: dict[tuple[float, float], list[nn.Parameter]] = {}
        for index, parameter in enumerate(parameters):
            earliness = 1 - (RATE_STEPS * index // len(parameters)) / (RATE_STEPS - 1)
            rate = recipe.learning_rate * recipe.early_rate**earliness
            by_setting.setdefault((rate, recipe.weight_decay * (parameter.ndim > 1)), []).append(parameter)
        groups = [{"params": each, "lr": rate, "weight_decay": decay} for (rate, decay), each in by_setting.items()]
        optimizer = (
            torch.optim.AdamW(groups, recipe.learning_rate, fused=True)
            if recipe.optimizer == "adamw"
            else torch.optim.SGD(groups, recipe.learning_rate, momentum=0.9, nesterov=True, fused=True)
        )
        if recipe.schedule == "constant":
            return optimizer
        if recipe.schedule == "plateau":
            # PyTorch's patience is the number of bad epochs that it lets pass.
            halving = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, "max", 0.5, PLATEAU_EPOCHS - 1)
            watched: LRSchedulerConfigType = {"scheduler": halving, "monitor": "stopping_accuracy", "strict": False}
            return {"optimizer": optimizer, "lr_scheduler": watched}
        steps = max(
            8, int(self.trainer.estimated_stepping_batches) // (recipe.epochs - self.resumed_after) * recipe.epochs
        )
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimizer, [rate for rate, _ in by_setting], steps, pct_start=0.25, cycle_momentum=False
        )
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        # Only the GEV head's loss grows exponentially, and clipping costs a pass over every gradient.
        if self.recipe.head == "gev":
            nn.utils.clip_grad_norm_(self.tuned.parameters(), MAX_GRADIENT_NORM, foreach=True)

    def _unpack(self, batch: Batch) -> tuple[Tensor, Tensor]:
        items, labels = batch
        return as_inputs(items, self.device), torch.diag(self.class_weights)[labels]

    def _loss(self, name: str, inputs: Tensor, targets: Tensor) -> Tensor:
        # Lightning's own autocast would cover augmentation too, where bfloat16 can't address a pixel.
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.uses_bfloat16):
            log_probabilities = self.tuned(self.prepare(inputs))
        loss = -(targets * log_probabilities).sum(dim=1).mean()
        self.log(name, loss, on_step=False, on_epoch=True, batch_size=len(inputs))
        if not self.trainer.training:
            accuracy = (log_probabilities.argmax(1) == targets.argmax(1)).float().mean()
            self.log("stopping_accuracy", accuracy, batch_size=len(inputs))
        return loss


def fit(module: MemberModule, training: Batches, stopping: Batches | None, device: str) -> None:
    """Train to the end of the schedule, or keep the epoch with the lowest loss on `stopping`."""
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    with (
        warnings.catch_warnings(action="ignore"),
        torch.backends.cudnn.flags(enabled=True, deterministic=True),
    ):
        lightning.Trainer(
            accelerator=device,
            devices=1,
            # Members are independent jobs, which must not join SLURM's ranks or requeue.
            plugins=[LightningEnvironment()],
            max_epochs=module.recipe.epochs - module.resumed_after,
            limit_val_batches=None if stopping else 0,
            num_sanity_val_steps=0,
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        ).fit(module, training, stopping)
    if module.best_state:
        module.tuned.load_state_dict(module.best_state)
