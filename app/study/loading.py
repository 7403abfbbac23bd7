"""A study from its layers: the preset, then the study file, then overrides."""

import copy
import re
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

from foldwise.cohort import DataSettings, InputError, Problems, kind_of, suggest, validate, write_text
from foldwise.study.settings import Study
from foldwise.training import Recipe

MAX_STUDY_BYTES = 1_000_000
MAX_VALUES = 100_000
STUDY_SUFFIXES = (".yaml", ".yml")
PATH_SETTINGS = (("data", "manifest"), ("split", "keep"), ("training", "weights"), ("compute", "scheduler"))
Tree = dict[str, Any]


class _TextLoader(yaml.SafeLoader):
    """Leaves values as text for the settings to interpret, so `no` can be a class and `1e-3` a number."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [rule for rule in rules if rule[0].endswith((":null", ":merge"))]
        for first, rules in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
        if len(set(keys)) < len(keys):
            raise yaml.YAMLError(f"'{max(keys, key=keys.count)}' is given twice{node.start_mark}")
        return super().construct_mapping(node, deep)


def parse_overrides(assignments: Sequence[str]) -> Tree:
    """`key=value` pairs, where a value is YAML."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set takes key=value, as in --set training.epochs=5, not '{assignment}'.")
        overrides[key.strip()] = (
            _parse(value, f"--set {key}") if value.strip()[:1] in "[{\"'" or value == "null" else value
        )
    return overrides


def load_study(
    source: Path,
    preset: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    problems: Problems | None = None,
) -> Study:
    """`source` is a study file or the data. Given `problems`, bad sections go there and take their defaults."""
    is_file = source.suffix.lower() in STUDY_SUFFIXES
    own = read_study_file(source) if is_file else {"data": {"manifest": str(source)}}
    changes = dict(overrides or {}) | ({"preset": preset} if preset else {})
    for key in [key for key in changes if not key.startswith("recipes.")]:
        own = merged(own, nested(key, changes.pop(key)))
    stated = own.get("data") if isinstance(own.get("data"), dict) else {}
    data = validate(DataSettings, {k: v for k, v in (stated or {}).items() if k in DataSettings.model_fields}, "data")
    if not data.manifest:
        validate(DataSettings, own.get("data") or {}, "data")
        raise InputError(f"{source} names no data. Add data.manifest, or give --set data.manifest=FILE.")
    manifest = Path(data.manifest).expanduser().resolve()
    base = {"name": name_of(source if is_file else manifest)}
    base |= _read_preset(kind_of(manifest, data), str(own.get("preset") or "standard"))
    settings = merged(base, merged(own, {"data": {"manifest": str(manifest)}}))
    for key, value in changes.items():
        _change_recipe(settings, key, value)
    try:
        return _validate(settings)
    except InputError as error:
        if problems is None:
            raise
        # The data can still be checked, so that one round of corrections is enough.
        problems += error.problems
        sound = {key: value for key, value in settings.items() if _is_valid(base | {key: value})}
        return _validate(base | sound | {"data": data.model_dump() | {"manifest": str(manifest)}, "fusion": {}})


def name_of(source: Path) -> str:
    named = (
        source.parent if source.stem.lower() == "manifest" and source.suffix.lower() not in STUDY_SUFFIXES else source
    )
    return re.sub(r"[^\w.-]+", "-", named.stem).strip("-.")[:100] or "study"


def _validate(settings: Tree) -> Study:
    settings, problems = dict(settings), Problems()
    shared = settings.pop("training", None) or {}
    with problems.collect():
        validate(
            Recipe,
            {"name": "any", "architecture": "any"} | shared if isinstance(shared, dict) else shared,
            "training",
        )
    if isinstance(recipes := settings.get("recipes"), list):
        recipes = [{"architecture": recipe} if isinstance(recipe, str) else recipe for recipe in recipes]
        settings["recipes"] = [
            merged({"name": _default_name(recipe, index)} | ({} if problems else shared), recipe)
            if isinstance(recipe, dict)
            else recipe
            for index, recipe in enumerate(recipes)
        ]
    if mistyped := [key for key in settings if key not in Study.model_fields]:
        problems += [
            f"There is no setting '{k}'. {suggest(str(k), [*Study.model_fields, 'training'])}" for k in mistyped
        ]
    with problems.collect():
        study = validate(Study, {key: value for key, value in settings.items() if key not in mistyped})
    problems.raise_any()
    return study


def _is_valid(settings: Tree) -> bool:
    try:
        return bool(_validate(settings))
    except InputError:
        return False


def _default_name(recipe: Tree, index: int) -> str:
    architecture = recipe.get("architecture")
    stem = (
        re.sub(r"[^\w.-]", "-", architecture)[-70:].lstrip("-.") if isinstance(architecture, str) else f"gcn{index + 1}"
    )
    return stem + "-gev" * (recipe.get("head") == "gev")


def _read_preset(kind: str, name: str) -> Tree:
    presets = {file.name.removesuffix(".yaml"): file for file in (files(__package__) / "presets" / kind).iterdir()}
    if name not in presets:
        raise InputError(f"There is no preset '{name}' for {kind}. {suggest(name, presets)}")
    return _parse(presets[name].read_text(encoding="utf-8"), name)


def read_study_file(path: Path) -> Tree:
    try:
        if path.stat().st_size > MAX_STUDY_BYTES:
            raise InputError(f"{path} is larger than 1 MB, the limit for a study file.")
        settings = _parse(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"{path} can't be opened: {error.strerror}. Check the path.") from error
    if not isinstance(settings, dict):
        raise InputError(f"{path} must hold settings as `key: value` lines.")
    for section, key in _paths(settings):
        section[key] = str(path.parent.resolve() / Path(section[key].replace("\\", "/")).expanduser())
    return settings


def write_study_file(path: Path, study: Study) -> None:
    """Every setting, with paths that hold wherever the file is."""
    settings = study.model_dump(mode="json")
    for section, key in _paths(settings):
        section[key] = str(Path(section[key]).resolve())
    write_text(path, yaml.safe_dump(settings, sort_keys=False, allow_unicode=True))


def _paths(settings: Tree) -> list[tuple[Tree, str]]:
    recipes = settings.get("recipes")
    places = [(settings.get(name), key) for name, key in PATH_SETTINGS]
    places += [(recipe, "weights") for recipe in (recipes if isinstance(recipes, list) else [])]
    return [
        (section, key)
        for section, key in places
        if isinstance(section, dict) and isinstance(value := section.get(key), str)
        if (value.endswith(".json") if key == "scheduler" else value not in ("pretrained", "none"))
    ]


def _parse(text: str | bytes, name: str) -> Any:
    try:
        parsed = yaml.load(text, _TextLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{name} is not valid YAML: {error}") from error
    # Aliases let a small file stand for an endless one.
    values = [parsed]
    for value in values:
        values += value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
        if len(values) > MAX_VALUES:
            raise InputError(f"{name} holds more than {MAX_VALUES:,} values, the limit.")
    return parsed


def nested(key: str, value: Any) -> Tree:
    first, _, rest = key.partition(".")
    return {first: nested(rest, value) if rest else str(value) if isinstance(value, Path) else copy.deepcopy(value)}


def merged(below: Tree, above: Tree) -> Tree:
    both = dict(below)
    for key, value in above.items():
        if not isinstance(both.get(key), dict):
            both[key] = value
        elif value is not None:
            both[key] = merged(both[key], value) if isinstance(value, dict) else value
    return both


def _change_recipe(settings: Tree, key: str, value: Any) -> None:
    _, index, rest = [*key.split(".", 2), ""][:3]
    recipes = settings["recipes"]
    if not (isinstance(recipes, list) and index.isdigit() and int(index) < len(recipes) and rest):
        raise InputError(f"'{key}' must name a recipe by its position from 0, as in recipes.0.epochs.")
    recipe = recipes[int(index)]
    recipes[int(index)] = merged(recipe if isinstance(recipe, dict) else {"architecture": recipe}, nested(rest, value))
