"""The built-in image networks, which train from scratch."""

from itertools import pairwise

from torch import nn

SMALL_CNNS = {"small-cnn": (16, 32, 48, 64), "tiny-cnn": (16, 24, 32)}
SKIN_CNN = "skin-cnn"
# The skin paper gives the kind of blocks and the size, 6.5 million parameters at 224 pixels, but no widths in its text.
SKIN_WIDTHS = (16, 64, 128, 256, 256)
SKIN_DENSE = 332


def small_cnn(widths: tuple[int, ...]) -> list[nn.Module]:
    def layer(before: int, after: int, kernel: int, stride: int) -> list[nn.Module]:
        convolution = nn.Conv2d(before, after, kernel, stride, 1, bias=False, padding_mode="replicate")
        return [convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True)]

    stages = [
        layer(3, widths[0], 4, 2),
        *(layer(a, b, 3, 2) for a, b in pairwise(widths)),
    ]
    stages[-1] += layer(widths[-1], widths[-1], 3, 1)
    return [nn.Sequential(*layers) for layers in stages]


def skin_cnn(size: tuple[int, ...], outputs: int) -> nn.Module:
    layers: list[nn.Module] = []
    for before, after in pairwise((3, *SKIN_WIDTHS)):
        layers += [nn.Conv2d(before, after, 3, padding=1), nn.ReLU(), nn.Conv2d(after, after, 3, padding=1), nn.ReLU()]
        layers += [nn.MaxPool2d(2), nn.Dropout(0.1)]
    height, width = (side >> len(SKIN_WIDTHS) for side in size)
    layers += [nn.Flatten(), nn.Linear(SKIN_WIDTHS[-1] * height * width, SKIN_DENSE), nn.ReLU(), nn.Dropout(0.3)]
    for layer in layers:
        if isinstance(layer, nn.Conv2d | nn.Linear):
            # Without batch norm, PyTorch's default weights let the signal fade within a few layers.
            nn.init.kaiming_normal_(layer.weight)
    return nn.Sequential(*layers, nn.Linear(SKIN_DENSE, outputs))
