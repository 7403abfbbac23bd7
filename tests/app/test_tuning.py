import shutil
from importlib.resources import files

import pandas as pd
import pytest
from mlflow import MlflowClient

import foldwise
from foldwise.mlflow.settings import tracking_uri
from foldwise.study import load_study
from foldwise.training import Recipe, TuneSettings, usual_space
from foldwise.training.tuning.space import USUAL_SPACES, Space

SETTINGS = {"tune.trials": 9, "training.epochs": 4, "training.learning_rate": 1e-6, "tune.parallel": 3}
SETTINGS |= {
    "tune.space.learning_rate": {"low": "1e-6", "high": "3e-2", "log": True},
    "tune.space.augment.mixup": [0, 0.2],
}


def weights(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("work/members/*/weights.safetensors")}


@pytest.fixture(scope="module")
def tuned(scans, tmp_path_factory):
    return foldwise.tune(scans / "tiny.yaml", tmp_path_factory.mktemp("tuned"), settings=SETTINGS)


def test_a_bad_start_is_beaten_weak_trials_are_pruned_and_each_is_a_child_run(tuned):
    trials = tuned.trials.set_index("fate")
    assert trials["name"].nunique() == 9 and trials["name"].iloc[0] == "tiny-cnn"
    assert trials.loc["best", "learning_rate"] > 1e-4 and trials.loc["best", "loss"] < trials["loss"].iloc[0] - 0.1
    assert (
        list(trials.loc["pruned", "folds"].unique()) == [1]
        and len(weights(tuned.folder.parent)) == trials["folds"].sum()
    )
    assert max(tuned.results["importances"], key=tuned.results["importances"].get) == "learning_rate"
    client = MlflowClient(tracking_uri())
    run = client.get_run(tuned.results["run_id"])
    children = client.search_runs([run.info.experiment_id], f"tags.mlflow.parentRunId = '{run.info.run_id}'")
    assert sorted(child.data.metrics["loss"] for child in children) == pytest.approx(sorted(trials["loss"]))
    assert {file.path for file in client.list_artifacts(run.info.run_id)} == {"history.png", "importance.png"}


def test_the_best_trials_join_the_ensemble_without_being_trained_again(tuned, tmp_path):
    out = shutil.copytree(tuned.folder.parent, tmp_path / "copy")
    before, result = weights(out), foldwise.run(tuned.ensemble, out, dev=True)
    assert {member["recipe"]["name"] for member in result.results["members"]} == {
        "tiny-cnn",
        "tiny-cnn-gev",
        *tuned.results["joining"],
    }
    # Only the second recipe's two members, and the best single model, are new.
    assert before.items() < weights(out).items() and len(weights(out)) == len(before) + 3


def test_validation_and_test_rows_and_the_number_of_workers_have_no_say(tuned, study, scans, tmp_path):
    parts = pd.read_csv(study.folder / "splits.csv")
    is_held = ~parts["part"].str.startswith("fold")
    parts.loc[is_held, "label"] = parts["label"][is_held].map({"normal": "sick", "sick": "normal"})
    parts.assign(path=[scans / path for path in parts["path"]]).to_csv(tmp_path / "flipped.csv", index=False)
    settings = SETTINGS | {"data.manifest": tmp_path / "flipped.csv", "split.keep": study.folder, "compute.jobs": 1}
    timed = foldwise.tune(scans / "tiny.yaml", tmp_path / "out", settings=settings | {"tune.minutes": 1e-6})
    assert len(timed.trials) == 3
    pd.testing.assert_frame_equal(
        foldwise.tune(scans / "tiny.yaml", tmp_path / "out", settings=settings).trials, tuned.trials
    )


def test_a_small_space_is_tried_once_and_a_diverging_trial_never_wins(scans, tmp_path):
    space = {"architecture": ["tiny-cnn", "networks:exploding"], "epochs": {"low": 1, "high": 2}}
    trials = foldwise.tune(scans / "tiny.yaml", tmp_path, settings={"tune.space": space}).trials
    assert len(trials) == 4 == len(trials.drop_duplicates(["architecture", "epochs"]))
    assert list(trials["fate"] == "diverged") == list(trials["architecture"] == "networks:exploding")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tune.space.lerning_rate": [1]}, "Did you mean 'learning_rate'"),
        ({"tune.space.epochs": {"low": 0, "high": 3}}, r"tune\.space\.epochs.*greater than or equal to 1"),
        ({"tune.space.architecture": ["resnet81"]}, "Did you mean 'resnet18'"),
        ({"tune.recipe": "tiny"}, "no recipe 'tiny'"),
        ({"split.outer_folds": 3}, "would see test rows"),
    ],
)
def test_mistakes_are_explained_before_any_training(settings, message, scans, tmp_path):
    with pytest.raises(foldwise.InputError, match=message):
        foldwise.tune(scans / "tiny.yaml", tmp_path, settings=settings)
    assert not weights(tmp_path)


def test_a_graph_networks_choices_can_be_tuned():
    dimensions = USUAL_SPACES["skeletons"] | TuneSettings(space={"architecture": {"temporal_kernel": ["3", "9"]}}).space
    recipe = Space(Recipe(name="a", architecture="infant-4"), dimensions).recipe({"architecture.temporal_kernel": "3"})
    assert recipe.architecture.temporal_kernel == 3


@pytest.mark.parametrize("preset", sorted(files("foldwise.study").glob("presets/*/*.yaml")), ids=lambda file: file.stem)
def test_every_presets_recipes_lie_in_their_default_space(preset, tmp_path):
    kind = preset.parent.name
    (tmp_path / "m.csv").write_text("path,label,group\na" + {"images": ".png", "skeletons": ".npz"}[kind] + ",x,1\n")
    for recipe in load_study(tmp_path / "m.csv", preset.stem).recipes:
        space = usual_space(recipe, kind)
        assert set(space.start()) == set(space.dimensions) and space.recipe(space.start()) == recipe
