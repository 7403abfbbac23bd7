"""Random changes to a whole batch, on its device."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from foldwise.training.settings import Augmentation


def needs_pixels(settings: Augmentation) -> bool:
    """Shifts and blends work on a trunk's feature maps too. Other changes must come before the trunk."""
    return bool(settings.rotate or settings.scale or settings.flip)


def augment_images(images: Tensor, settings: Augmentation) -> Tensor:
    count, _, height, width = images.shape
    if settings.flip:
        for axis in (2, 3):
            images = torch.where(torch.rand(count, 1, 1, 1).to(images.device) < 0.5, images.flip(axis), images)
    if settings.rotate or settings.scale:
        # The grid runs from -1 to 1 along both sides, so a true rotation must correct for the aspect.
        matrices = _similarities(count, settings) * torch.tensor([[1, height / width], [width / height, 1]])
        grid = functional.affine_grid(functional.pad(matrices, (0, 1)).to(images), list(images.shape), False)
        images = functional.grid_sample(images, grid, padding_mode="border", align_corners=False)
    if settings.shift:
        # What leaves one edge comes back at the other, so no part of a scan is cropped away.
        steps = (_uniform(settings.shift, count, 2) * torch.tensor([height, width])).round().int().tolist()
        rolled = [image.roll(step, (0, 1)) for image, step in zip(images.permute(0, 2, 3, 1), steps, strict=True)]
        images = torch.stack(rolled).permute(0, 3, 1, 2)
    return images.contiguous(memory_format=torch.channels_last)


def augment_poses(poses: Tensor, settings: Augmentation) -> Tensor:
    """Positions are windows x 2 x frames x joints. The network derives its streams afterwards."""
    count, _, frames, joints = poses.shape
    if settings.tempo:
        # A faster window needs more frames than there are, and plays its last ones backwards.
        times = torch.arange(frames) * (1 + _uniform(settings.tempo, count, 1))
        times = (frames - 1 - (frames - 1 - times).abs()).to(poses)[:, None, :, None]
        before, after = (poses.gather(2, index.long().expand_as(poses)) for index in (times.floor(), times.ceil()))
        poses = before.lerp(after, times.frac())
    moved = torch.einsum("nab,nbtv->natv", _similarities(count, settings).to(poses), poses)
    return moved + (_uniform(settings.shift, count, 2, 1, 1) + _uniform(settings.posture, count, 2, 1, joints)).to(
        poses
    )


def mix_pairs(inputs: Tensor, targets: Tensor, alpha: float) -> tuple[Tensor, Tensor]:
    share = float(torch.distributions.Beta(alpha, alpha).sample())
    return inputs.lerp(inputs.flip(0), share), targets.lerp(targets.flip(0), share)


def _uniform(limit: float, *shape: int) -> Tensor:
    return (2 * torch.rand(shape) - 1) * limit


def _similarities(count: int, settings: Augmentation) -> Tensor:
    angle, scale = _uniform(math.radians(settings.rotate), count), 1 + _uniform(settings.scale, count)
    cos, sin = scale * angle.cos(), scale * angle.sin()
    return torch.stack([cos, -sin, sin, cos], dim=1).view(count, 2, 2)


AUGMENTERS = {"images": augment_images, "skeletons": augment_poses}
