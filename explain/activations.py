"""CAM and Grad-CAM of every member from one pass, joined into the ensemble's map.

Captum's `LayerGradCam` would need a pass for each member and method, and run a shared trunk each time.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from torch.nn import functional

from foldwise.cohort import InputError
from foldwise.ensembles import EnsembleModule
from foldwise.explain.case import Attribution, Case
from foldwise.training import Gcn

_LAYERS: WeakKeyDictionary[nn.Module, dict[int | None, list["_Layer"]]] = WeakKeyDictionary()


@dataclass(frozen=True)
class _Layer:
    module: nn.Module
    axes: tuple[int, ...]
    """The order that gives its output the axes of the input."""


@dataclass(frozen=True)
class Pass:
    probabilities: Tensor
    logits: Tensor
    """Of all members, side by side."""
    maps: dict[str, Tensor]


def activation_map(name: str, case: Case) -> Attribution:
    layer = case.settings.layer if name == "gradcam" else None
    values = activation_pass(case, case.inputs, layer).maps[name][0].cpu()
    return Attribution(values.numpy(), float(values.abs().mean()), {"layer": layer or "last"})


def has_feature_maps(module: nn.Module) -> bool:
    """A transformer's tokens are no feature map, and a class token leaves the others without gradient."""
    return not any(hasattr(layer, "num_prefix_tokens") for layer in module.modules())


def activation_pass(case: Case, inputs: Tensor, layer: int | None = None) -> Pass:
    module = case.module
    assert isinstance(module, EnsembleModule)
    layers = _layers(module, inputs[:1], layer)
    maps: dict[str, list[Tensor]] = {"cam": [], "gradcam": []}
    logits, members = [], []
    with torch.enable_grad(), _tapped(layers) as taps:
        features = [trunk(inputs.contiguous(memory_format=torch.channels_last)) for trunk in module.trunks]
        for (body, head), trunk, tapped in zip(module.parts, module.trunk_of_member, layers, strict=True):
            outputs = body(features[trunk])
            (gradient,) = torch.autograd.grad(
                _margin(outputs, case.target).sum(), taps[tapped.module], retain_graph=True
            )
            activation, gradient = (t.detach().permute(tapped.axes) for t in (taps[tapped.module], gradient))
            # Times the number of cells, the gradient is the classifier's weight, whatever the map's size.
            gradient = gradient * activation[0, 0].numel()
            for name, weights in (("cam", gradient), ("gradcam", gradient.mean((2, 3), keepdim=True))):
                coarse = (weights * activation).sum(1, keepdim=True)
                maps[name].append(functional.interpolate(coarse, inputs.shape[2:], mode="bilinear")[:, 0])
            logits.append(outputs.detach())
            members.append(head(logits[-1]).exp())
        by_member = torch.stack(members, 1).requires_grad_()
        fused = module.fusion.uncalibrated(module.leaves(by_member), torch)
        shares = _margin(torch.autograd.grad(fused[:, case.target].sum(), by_member)[0], case.target)
    by_median = case.kind == "skeletons" and getattr(module.fusion.tree, "operator", None) == "median"
    joined = {name: _join(torch.stack(each, 1), shares, by_median) for name, each in maps.items()}
    return Pass(module.fusion.calibrate(fused.detach(), torch), torch.cat(logits, 1), joined)


def _margin(values: Tensor, target: int) -> Tensor:
    """The class's value less the mean of the others. A softmax would saturate, and leave an empty map."""
    if values.shape[-1] == 1:
        return values[..., 0] if target else -values[..., 0]
    return values[..., target] - (values.sum(-1) - values[..., target]) / (values.shape[-1] - 1)


def _join(maps: Tensor, shares: Tensor, by_median: bool) -> Tensor:
    """`maps` are inputs x members x height x width."""
    if by_median:
        # Each joint takes the median of the members' scaled values, and the course over time of those members.
        maps, count = maps / maps.mean(2, keepdim=True).abs().amax(3, keepdim=True).clamp(min=1e-12), maps.shape[1]
        middle = maps.mean(2, keepdim=True).argsort(1)[:, [(count - 1) // 2, count // 2]]
        return maps.take_along_dim(middle, 1).mean(1)
    shares = shares / shares.abs().sum(1, keepdim=True).clamp(min=1e-30)
    return (maps * shares[..., None, None]).sum(1)


@contextmanager
def _tapped(layers: Sequence[_Layer]) -> Iterator[dict[nn.Module, Tensor]]:
    """Gradients start at these layers, so all that comes before them runs as cheaply as a prediction."""
    taps: dict[nn.Module, Tensor] = {}

    def tap(layer: nn.Module, inputs: object, output: Tensor) -> Tensor:
        taps[layer] = output.requires_grad_()
        # The next layer may work in place.
        return output.clone()

    with ExitStack() as hooks:
        for layer in {layer.module for layer in layers}:
            hooks.enter_context(layer.register_forward_hook(tap))
        yield taps


def _layers(module: EnsembleModule, example: Tensor, number: int | None) -> list[_Layer]:
    known = _LAYERS.setdefault(module, {})
    if number not in known:
        if not has_feature_maps(module):
            raise InputError("CAM and Grad-CAM need feature maps, and a member is a transformer. Use another method.")
        networks = zip(module.members, module.trunk_of_member, strict=True)
        known[number] = [_find(nn.Sequential(module.trunks[t], member), example, number) for member, t in networks]
    return known[number]


def _find(network: nn.Module, example: Tensor, number: int | None) -> _Layer:
    """The last layer that gives a feature map, or the convolution with that number."""
    found: list[nn.Module] = []

    def note(layer: nn.Module, inputs: object, output: object) -> None:
        is_map = isinstance(output, Tensor) and output.ndim == 4 and output[0, 0].numel() > 1
        if is_map and (isinstance(layer, nn.Conv2d) if number else not isinstance(layer, nn.Identity)):
            found.append(layer)

    with ExitStack() as hooks, torch.no_grad():
        for layer in network.modules():
            hooks.enter_context(layer.register_forward_hook(note))
        network(example)
    if number == 0 or not found or abs(number or 1) > len(found):
        raise InputError(f"A member has {len(found)} convolutions, so there is no feature map at layer {number}.")
    chosen = found[-1 if not number else number - (number > 0)]
    if any(isinstance(layer, Gcn) for layer in network.modules()):
        return _Layer(chosen, (0, 1, 3, 2))
    is_last = not number and any(getattr(layer, "output_fmt", None) == "NHWC" for layer in network.modules())
    return _Layer(chosen, (0, 3, 1, 2) if is_last else (0, 1, 2, 3))
