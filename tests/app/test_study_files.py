from pathlib import Path

import pytest

from foldwise import InputError
from foldwise.study import load_study
from foldwise.study.loading import parse_overrides

ROOT = Path(__file__).parents[2]


@pytest.fixture
def written(tmp_path):
    (tmp_path / "images.csv").write_text("path,label,group\na.png,no,1\n")
    (tmp_path / "skeletons.csv").write_text("path,label,group\na.npz,no,1\n")

    def write(text):
        (tmp_path / "study.yaml").write_text(text)
        return tmp_path / "study.yaml"

    return write


def test_values_mean_what_users_meant_and_later_layers_win(written):
    path = written(
        "data: {manifest: images.csv, positive: no}\ntraining: {learning_rate: 1e-3, epochs: 3}\n"
        "recipes: [resnet18, {architecture: resnet18, head: gev, epochs: 5}]"
    )
    study = load_study(path, "quick", parse_overrides(["training.epochs=4", "recipes.1.augment.flip=true"]))
    assert (study.data.positive, study.data.manifest) == (("no",), str(path.with_name("images.csv")))
    recipes = [(r.name, r.epochs, r.learning_rate, r.augment.flip) for r in study.recipes]
    assert recipes == [("resnet18", 4, 0.001, False), ("resnet18-gev", 5, 0.001, True)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trainig: {}", "Did you mean 'training'"),
        ("training: {epoch: 3}", "'training.epoch'. Did you mean 'epochs'"),
        ("split: {folds: 1}", "split.folds.*greater than or equal to 2, not '1'"),
        ("recipes: [{architecture: {graph: da3}}]", r"recipes.0.architecture.graph.*'da2'"),
        ("recipes: [resnet18, resnet18]", "name of its own"),
        ("fusion: {budget: 3}", "at least 5"),
        ("preset: quik", "Did you mean 'quick'"),
        ("seed: 1\nseed: 2", "'seed' is given twice"),
        ("seed: &a [*a, *a]", "the limit"),
        ("seed: !!python/name:print", "not valid YAML"),
    ],
)
def test_mistakes_are_explained(text, message, written):
    with pytest.raises(InputError, match=message):
        load_study(written(f"data: {{manifest: images.csv}}\n{text}"))


@pytest.mark.parametrize(
    "preset", sorted(ROOT.glob("app/study/presets/*/*.yaml")), ids=lambda p: f"{p.parent.name}/{p.stem}"
)
def test_presets_have_four_differing_recipes_and_mirror_only_skin(preset, written):
    study = load_study(written(f"data: {{manifest: {preset.parent.name}.csv}}"), preset.stem)
    assert len({recipe.model_copy(update={"name": ""}) for recipe in study.recipes}) >= 4
    assert all(recipe.augment.flip == (preset.stem == "skin-paper") for recipe in study.recipes)
    assert all(bool(recipe.freeze) == (preset.match("images/quick.yaml")) for recipe in study.recipes)


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.yaml")), ids=lambda path: path.stem)
def test_examples_load(example, written):
    manifest = written("").with_name("images.csv" if example.stem.startswith(("ecg", "skin")) else "skeletons.csv")
    assert load_study(example, overrides={"data.manifest": manifest}).name == example.stem
