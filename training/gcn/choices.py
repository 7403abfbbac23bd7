"""The twenty choices of a graph network, and the architectures that have names."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator

from foldwise.cohort import InputError, Settings, suggest

Block = Literal["basic", "bottleneck", "mbconv"]
Residual = Literal["none", "block", "module", "dense"]
# Study files give every value as text.
_Number = BeforeValidator(lambda value: int(value) if isinstance(value, str) and value.isdigit() else value)


class GcnChoices(Settings):
    input_modules: Annotated[Literal[1, 2, 3], _Number] = 1
    input_width: Annotated[Literal[6, 8, 10, 12], _Number] = 8
    initial_block: Block = "basic"
    initial_residual: Residual = "block"
    input_temporal_scales: Annotated[Literal[1, 2, 3, "linear"], _Number] = 1
    main_levels: Annotated[Literal[1, 2, 3], _Number] = 2
    main_modules_per_level: Annotated[Literal[1, 2, 3], _Number] = 1
    main_width: Annotated[Literal[6, 8, 10, 12], _Number] = 8
    main_temporal_scales: Annotated[Literal[1, 2, 3, "linear"], _Number] = 1
    pooling: Literal["global", "spatial"] = "global"
    graph: Literal["sc", "da2", "da4", "da4+2"] = "sc"
    block: Block = "basic"
    bottleneck_factor: Annotated[Literal[2, 4], _Number] = 2
    residual: Residual = "block"
    se: Literal["none", "inner", "outer", "both"] = "none"
    se_ratio: Annotated[Literal[2, 4], _Number] = 4
    se_ratio_type: Literal["absolute", "relative"] = "absolute"
    attention: Literal["none", "channel", "frame", "joint"] = "none"
    nonlinearity: Literal["relu", "swish"] = "relu"
    temporal_kernel: Annotated[Literal[3, 5, 7, 9], _Number] = 5


ALTERNATIVES: dict[str, tuple[Any, ...]] = {
    name: get_args(field.annotation) for name, field in GcnChoices.model_fields.items()
}
"""The search space. Three main levels can be named, as two published networks have them, but aren't searched."""
ALTERNATIVES["main_levels"] = (1, 2)

# The infant paper's ten, with the choices in the order above. A dash is a choice that it leaves open.
_PUBLISHED = """
3 10 bottleneck none   1 3 3 12 1 global  da2   basic      4 none  none  - -        channel relu  9
3 10 basic      dense  3 1 2 12 2 global  da4+2 mbconv     2 block outer 2 absolute none    swish 7
2 12 basic      none   2 3 1 12 2 global  sc    basic      2 dense inner 2 absolute none    relu  9
2 10 basic      block  2 2 1 10 3 spatial da4   basic      2 none  none  4 absolute none    swish 7
2  8 bottleneck dense  3 2 3 12 2 spatial sc    bottleneck 2 none  outer 2 -        channel swish 9
2  6 basic      dense  2 2 3 12 1 global  da4   bottleneck 2 block none  4 absolute none    relu  7
3  8 basic      module 2 2 2 10 2 global  da2   basic      4 none  none  4 -        channel relu  9
3  6 mbconv     block  1 2 3 12 1 global  da2   basic      4 dense outer 4 absolute none    swish 7
2 12 bottleneck dense  2 2 1  8 1 global  da4   bottleneck 4 block outer 4 absolute channel relu  9
2 12 basic      dense  2 1 1 12 1 spatial sc    basic      4 none  none  4 -        none    swish 7
"""
NAMED = {
    f"infant-{number}": GcnChoices.model_validate(
        {name: value for name, value in zip(ALTERNATIVES, row.split(), strict=True) if value != "-"}
    )
    for number, row in enumerate(_PUBLISHED.strip().splitlines(), start=1)
}


def gcn_choices(architecture: str | GcnChoices) -> GcnChoices:
    if isinstance(architecture, GcnChoices):
        return architecture
    if architecture not in NAMED:
        raise InputError(f"There is no skeleton architecture '{architecture}'. {suggest(architecture, NAMED)}")
    return NAMED[architecture]
