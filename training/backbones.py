"""Image networks, cut into a frozen trunk and a body that is trained."""

import copy
from functools import lru_cache
from pathlib import Path
from typing import Any

import timm
import torch
from timm.layers import SelectAdaptivePool2d
from torch import Tensor, nn

from foldwise.cohort import InputError, suggest
from foldwise.training.plain_cnns import SKIN_CNN, SMALL_CNNS, skin_cnn, small_cnn
from foldwise.training.settings import Recipe


class Normalise(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, mean: tuple[float, ...], std: tuple[float, ...]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean).view(1, -1, 1, 1))
        self.register_buffer("std", torch.tensor(std).view(1, -1, 1, 1))

    def forward(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.std


def build_backbone(
    recipe: Recipe, size: tuple[int, ...], outputs: int, initialise: bool
) -> tuple[nn.Module, nn.Module]:
    """The trunk and the body for images of this height and width."""
    name = str(recipe.architecture)
    example = torch.rand(1, 3, *size, generator=torch.Generator().manual_seed(0))
    if name in (*SMALL_CNNS, SKIN_CNN) and recipe.freeze:
        raise InputError(f"'{name}' has no pretrained weights to freeze. Set freeze to 0.")
    if name == SKIN_CNN:
        if recipe.stages or recipe.pooling != "avg":
            raise InputError(f"'{name}' ends in a dense layer. Leave stages and pooling unset.")
        return nn.Identity(), skin_cnn(size, outputs)
    if name in SMALL_CNNS:
        normalise, stages = Normalise((0.5,) * 3, (0.25,) * 3), small_cnn(SMALL_CNNS[name])
    else:
        model = copy.deepcopy(_timm_model(name, recipe.weights if initialise else "none", size))
        normalise = Normalise(model.pretrained_cfg["mean"], model.pretrained_cfg["std"])
        if not recipe.freeze and not recipe.stages and recipe.pooling == "avg":
            return normalise, nn.Sequential(model, _classifier(model, example, outputs))
        stages = _stages(model, name, example)
    kept = stages[: recipe.stages]
    if recipe.freeze > len(kept) or (recipe.stages or 0) > len(stages):
        raise InputError(f"'{name}' has {len(stages)} stages, and needs freeze <= stages <= {len(stages)}.")
    pool = SelectAdaptivePool2d(pool_type=recipe.pooling, flatten=True)
    classifier = _classifier(nn.Sequential(*kept, pool), example, outputs)
    if name in SMALL_CNNS:
        # Averaging shrinks a small finding, so from scratch the default weights are too faint to learn it.
        nn.init.normal_(classifier.weight, std=0.3 if recipe.pooling == "avg" else 0.1)
    return nn.Sequential(normalise, *kept[: recipe.freeze]), nn.Sequential(*kept[recipe.freeze :], pool, classifier)


@lru_cache(maxsize=8)
def _timm_model(name: str, weights: str, size: tuple[int, ...]) -> Any:
    if not timm.is_model(name):
        known = [*timm.list_models(), *SMALL_CNNS, SKIN_CNN]
        raise InputError(f"There is no image architecture '{name}'. {suggest(name.split('.')[0], known)}")
    local = None if weights in ("pretrained", "none") else weights
    if local and not Path(local).is_file():
        raise InputError(f"The weights file {local} does not exist. Give a file, `pretrained` or `none`.")
    try:
        is_fixed = getattr(timm.models.get_pretrained_cfg(name), "fixed_input_size", False)
    except RuntimeError as error:
        raise InputError(f"timm has no weights '{name}'. {suggest(name, timm.list_pretrained())}") from error
    options: dict[str, Any] = {"img_size": size} if is_fixed else {}
    # A cached model must not use up the random numbers that the first member would otherwise get.
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        try:
            return timm.create_model(
                name,
                pretrained=weights != "none",
                pretrained_cfg_overlay={"file": local} if local else None,
                num_classes=0,
                **options,
            )
        except Exception as error:
            raise InputError(
                f"'{name}' could not be built with weights '{weights}' ({str(error)[:200]}). Without a network, "
                "copy its model.safetensors from huggingface.co/timm and set the recipe's `weights` to that file."
            ) from error


def _stages(model: Any, name: str, example: Tensor) -> list[nn.Module]:
    """Cut a model where timm says that its feature maps end: the stem with the first, then each stride."""
    layers: dict[str, nn.Module] = {}
    for key, child in model.named_children():
        if key in ("global_pool", "head"):
            break
        is_list = isinstance(child, nn.Sequential) and key in ("blocks", "stages", "features")
        layers |= {f"{key}.{inner}": layer for inner, layer in child.named_children()} if is_list else {key: child}
    infos = [info for info in getattr(model, "feature_info", []) if info["reduction"] > 2]
    ends = {info["module"] for info in infos[:-1]}
    stages = [nn.Sequential()]
    for key, layer in layers.items():
        stages[-1].append(layer)
        if key in ends:
            stages.append(nn.Sequential())
    try:
        with torch.no_grad():
            cut, whole = nn.Sequential(*stages).eval()(example), model.eval().forward_features(example)
        is_faithful = cut.shape[1] == model.num_features and cut.ndim == 4 and torch.allclose(cut, whole, atol=1e-4)
    except (RuntimeError, TypeError, NotImplementedError):
        is_faithful = False
    if not is_faithful:
        raise InputError(f"'{name}' is not a plain chain of stages. Leave freeze, stages and pooling unset.")
    return list(stages)


def _classifier(features: nn.Module, example: Tensor, outputs: int) -> nn.Linear:
    try:
        with torch.no_grad():
            return nn.Linear(features.eval()(example).shape[1], outputs)
    except (RuntimeError, AssertionError) as error:
        size = " x ".join(map(str, example.shape[:1:-1]))
        raise InputError(
            f"The network can't take {size} pixels ({error}). It may need a larger images.size."
        ) from error
