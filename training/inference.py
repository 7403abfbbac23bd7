"""Make trained networks quick, without changing what they compute."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from itertools import pairwise
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from foldwise.training.hardware import batch_size_for
from foldwise.training.networks import as_inputs

_POOL_NAME = "foldwise-core"
Part = TypeVar("Part")
Result = TypeVar("Result")
# timm's residual blocks call these pairs of attributes one after the other.
_RESIDUAL_BLOCKS = {"timm.models.resnet.BasicBlock", "timm.models.resnet.Bottleneck"}


def for_inference(network: nn.Module) -> nn.Module:
    """Freeze a network, and fold each batch norm into the convolution that feeds it."""
    network.eval().requires_grad_(False)
    for module in list(network.modules()):
        kind = type(module)
        if kind is nn.Sequential or f"{kind.__module__}.{kind.__name__}" in _RESIDUAL_BLOCKS:
            for (first, convolution), (second, norm) in pairwise(list(module._modules.items())):
                if type(convolution) is nn.Conv2d and type(norm) is nn.BatchNorm2d and norm.track_running_stats:
                    setattr(module, first, fuse_conv_bn_eval(convolution, norm))
                    setattr(module, second, nn.Identity())
    for module in network.modules():
        # Dilating a kernel of one changes no value, but keeps PyTorch from a CPU fallback that is twice as slow.
        if type(module) is nn.Conv2d and module.kernel_size == (1, 1):
            module.dilation = (1, 2)
    return network.requires_grad_(False).to(memory_format=torch.channels_last)


def apply_in_batches(
    function: Callable[[Tensor], Tensor], items: np.ndarray, indices: np.ndarray, device: str
) -> np.ndarray:
    size = batch_size_for(items[0].size, device)
    return in_batches(
        lambda batch: function(as_inputs(items[indices[batch]], device)), len(indices), size, device
    ).numpy()


def in_batches(function: Callable[[slice], Tensor], count: int, size: int, device: str) -> Tensor:
    """Join a function's results for the slices of `count` inputs, without gradients."""
    batches = [slice(start, start + size) for start in range(0, count, size)]
    with exact_convolutions(), torch.inference_mode():
        return torch.cat(on_cores(lambda batch: function(batch).cpu(), batches, device))


def on_cores(function: Callable[[Part], Result], parts: Sequence[Part], device: str) -> list[Result]:
    """Small layers share cores badly, so each core takes whole batches, or whole members of one batch."""
    threads, is_nested = torch.get_num_threads(), threading.current_thread().name.startswith(_POOL_NAME)
    if device != "cpu" or is_nested or torch.is_autocast_enabled("cpu") or not 1 < threads <= len(parts):
        return [function(part) for part in parts]
    # These modes belong to a thread.
    is_inference, has_gradients = torch.is_inference_mode_enabled(), torch.is_grad_enabled()

    def in_same_mode(part: Part) -> Result:
        with torch.inference_mode(is_inference), torch.set_grad_enabled(has_gradients):
            return function(part)

    try:
        return list(_pool(threads, os.getpid()).map(in_same_mode, parts))
    finally:
        torch.set_num_threads(threads)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Kept, because a new thread prepares every convolution again. A forked process needs its own."""

    def use_one_thread() -> None:
        # A thread's first question would otherwise reset its count to the process's.
        torch.get_num_threads()
        torch.set_num_threads(1)

    return ThreadPoolExecutor(threads, _POOL_NAME, initializer=use_one_thread)


def exact_convolutions() -> AbstractContextManager[None]:
    """TF32 would cost a GPU's results three digits."""
    return torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)
