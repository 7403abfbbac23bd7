"""One shape for every member, whatever its architecture and kind of data."""

import inspect
import pkgutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from foldwise.cohort import InputError, Reader, collector_paused, file_digest
from foldwise.training.gcn.choices import gcn_choices
from foldwise.training.gcn.network import Gcn
from foldwise.training.heads import HEADS, output_count
from foldwise.training.settings import Recipe


class Network(nn.Module):
    """The trunk is frozen and can be shared. `tuned`, the body and the head, is the member's own."""

    def __init__(self, trunk: nn.Module, body: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.trunk = trunk.requires_grad_(False).eval()
        self.tuned = nn.Sequential(body, head)

    def forward(self, inputs: Tensor) -> Tensor:
        """Log-probabilities."""
        return self.tuned(self.trunk(inputs))


def build_network(recipe: Recipe, reader: Reader, classes: int, initialise: bool = True) -> Network:
    """Without `initialise`, pretrained weights are not fetched, because saved ones will replace them."""
    outputs = output_count(classes)
    trunk: nn.Module = nn.Identity()
    if (recipe.freeze or recipe.stages) and (recipe.is_custom or reader.kind == "skeletons"):
        raise InputError("freeze and stages are for timm's image networks only. Leave them unset.")
    if recipe.is_custom:
        body = _custom_network(recipe, reader, outputs)
    elif reader.kind == "skeletons":
        body = Gcn(gcn_choices(recipe.architecture), reader.layout.parent_indices, outputs)
    elif isinstance(recipe.architecture, str):
        # Importing timm takes seconds that skeleton studies can save.
        with collector_paused():
            from foldwise.training.backbones import build_backbone

        trunk, body = build_backbone(recipe, (reader.height, reader.width), outputs, initialise)
    else:
        raise InputError("These are the choices of a graph network, but the data are images.")
    network = Network(trunk, body, HEADS[recipe.head](classes))
    return network.to(memory_format=torch.channels_last)


def as_inputs(items: np.ndarray, device: str | torch.device = "cpu") -> Tensor:
    """Stored items have channels last. Networks get that same memory, indexed channels first."""
    inputs = torch.from_numpy(np.require(items, requirements=["C", "W"])).to(device).permute(0, 3, 1, 2)
    return inputs.float().div_(255) if inputs.dtype == torch.uint8 else inputs


def origin_digest(recipe: Recipe) -> str | None:
    """A digest of the user's own file behind a recipe, so that editing the file retrains the members."""
    file = inspect.getsourcefile(_factory(recipe)) if recipe.is_custom else recipe.weights
    if not file or file in ("pretrained", "none") or not Path(file).is_file():
        return None
    return file_digest(Path(file))


def _factory(recipe: Recipe) -> Callable[[int], nn.Module]:
    try:
        return pkgutil.resolve_name(str(recipe.architecture))
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"'{recipe.architecture}' can't be imported ({error}). Install its module, or run from its folder."
        ) from error


def _custom_network(recipe: Recipe, reader: Reader, outputs: int) -> nn.Module:
    factory = _factory(recipe)
    if reader.kind == "images":
        shape = (2, 3, reader.height, reader.width)
    else:
        shape = (2, 2, reader.settings.window, len(reader.layout.joints))
    contract = (
        f"'{recipe.architecture}' must take the number of outputs and return a module that maps "
        f"a batch of shape {shape} to (2, {outputs})"
    )
    try:
        body = factory(outputs)
        with torch.no_grad():
            returned = tuple(body.eval()(torch.zeros(shape).contiguous(memory_format=torch.channels_last)).shape)
    except Exception as error:
        raise InputError(f"{contract}, but failed: {type(error).__name__}: {error}") from error
    if returned != (2, outputs):
        raise InputError(f"{contract}, but gave {returned}.")
    return body
