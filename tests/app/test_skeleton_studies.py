import numpy as np
import pandas as pd
import pytest

import foldwise
from foldwise.demo import write_demo

SMALL = {"poses.window": 24, "poses.hop": 48, "split.folds": 2, "explain.cases": 0, "fusion.generations": 3}
TWO = [{"architecture": {"input_width": 6, "main_levels": 1, "graph": graph}} for graph in ("sc", "da2")]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return write_demo("skeletons", tmp_path_factory.mktemp("poses") / "data", groups=60)


@pytest.fixture(scope="module")
def result(demo):
    settings = SMALL | {
        "recipes": TWO,
        "fusion.method": "median",
        "training.epochs": 12,
        "training.windows": 4,
    }
    return foldwise.run(demo, demo.parent.parent / "out", settings=settings | {"explain.cases": 1})


def test_results_are_by_recording_and_the_median_is_over_members_then_windows(result, demo):
    table, windows = (pd.read_csv(result.folder / name) for name in ("predictions.csv", "windows.csv"))
    assert result.results["test"]["evolved"]["roc_auc"]["value"] > 0.9
    assert table["members_agree"].sum() == result.results["agreement"]["agree"]["samples"]
    assert list(windows["start_seconds"][:5]) == [0, 1.6, 3.2, 4.8, 6.4]
    model = foldwise.load(result.model_uri)
    members = model.member_probabilities(model.blueprint.reader.read(demo.parent / table["path"][0]).items)
    assert members.shape == (5, 4, 2)
    by_hand = model.fusion.calibrate(np.median(np.median(members, axis=1), axis=0))
    assert by_hand[1] == pytest.approx(table["p_abnormal"][0], abs=1e-5)


def test_the_planted_joint_explains_an_abnormal_recording(result, demo):
    surest = pd.read_csv(result.folder / "predictions.csv").sort_values("p_abnormal")["path"].iloc[-1]
    model = foldwise.load(result.folder)
    strongest = model.blueprint.reader.layout.joints[model.explain(demo.parent / surest).values.argmax()]
    assert strongest == pd.read_csv(demo.parent / "manifest.csv").set_index("path")["mask"][surest]


def test_new_files_can_state_their_frame_rate_but_not_another_window(result, demo, tmp_path):
    original = next(demo.parent.glob("recordings/*"))
    np.savez(tmp_path / "bare.npz", **{key: value for key, value in np.load(original).items() if key != "fps"})
    table = foldwise.load(result.folder, poses={"fps": 30}).predict([original, tmp_path / "bare.npz"])
    assert table["p_abnormal"][0] == pytest.approx(table["p_abnormal"][1], abs=1e-6)
    with pytest.raises(foldwise.InputError, match=r"Only poses\.fps"):
        foldwise.load(result.folder, poses={"window": 30})


def test_search_stops_weak_candidates_resumes_and_never_sees_the_test_part(demo, tmp_path):
    from mlflow import MlflowClient

    from foldwise.mlflow.settings import tracking_uri

    settings = SMALL | {
        "training.epochs": 1,
        "search.winners": 2,
        "search.max_mflops": 15,
        "search.candidates": 8,
    }
    timed = foldwise.search(demo, tmp_path, settings=settings | {"search.minutes": 1e-6}, dev=True)
    assert len(timed.results["candidates"]) == 2
    trained = {path: path.stat().st_mtime_ns for path in tmp_path.glob("work/members/*/weights.safetensors")}
    result = foldwise.search(demo, tmp_path, settings=settings)
    assert all(path.stat().st_mtime_ns == stamp for path, stamp in trained.items())
    candidates = pd.DataFrame(result.results["candidates"])
    assert len(candidates) == 8 and candidates["mflops"].max() <= 15
    assert set(candidates.query("fate == 'stopped early'")["folds"]) == {1}
    assert set(foldwise.load(result.model_uri).fusion.leaves) <= set(candidates.query("fate == 'winner'")["name"])
    client = MlflowClient(tracking_uri())
    children = f"tags.mlflow.parentRunId = '{result.run_id}' and tags.kind = 'candidate'"
    assert len(client.search_runs([client.get_run(result.run_id).info.experiment_id], children)) == 8

    splits = pd.read_csv(tmp_path / "splits.csv")
    is_test = splits["part"] == "test"
    splits.loc[is_test, "label"] = splits["label"][is_test].map({"normal": "abnormal", "abnormal": "normal"})
    splits.assign(split=np.where(is_test, "test", "train")).to_csv(demo.parent / "flipped.csv", index=False)
    flipped = foldwise.search(demo, tmp_path, settings=settings | {"data.manifest": demo.parent / "flipped.csv"})
    assert flipped.results["candidates"] == result.results["candidates"]
