import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from scans import write_scans
from sklearn.metrics import roc_auc_score

import foldwise
from foldwise.pipeline.folder import claimed
from foldwise.training.networks import as_inputs


def predictions(result):
    return pd.read_csv(result.folder / "predictions.csv")


def stamps(folder, pattern="work/members/*/weights.safetensors"):
    return {path.relative_to(folder): path.stat().st_mtime_ns for path in folder.glob(pattern)}


def with_manifest(scans, tmp_path, manifest, **settings):
    manifest.assign(path=[scans / path for path in manifest["path"]]).to_csv(tmp_path / "changed.csv", index=False)
    settings |= {"data.manifest": tmp_path / "changed.csv"}
    return foldwise.run(scans / "tiny.yaml", tmp_path / "out", settings=settings)


def test_the_study_folder_holds_what_is_promised(study):
    splits, table = pd.read_csv(study.folder / "splits.csv"), predictions(study)
    assert list(splits.columns) == ["path", "label", "group", "part"]
    assert splits.groupby("group")["part"].nunique().max() == 1
    assert list(table.columns) == ["path", "label", "group", "predicted", "p_normal", "p_sick"]
    assert list(table["path"]) == list(splits.query("part == 'test'")["path"])
    results = json.loads((study.folder / "results.json").read_text())
    assert (results["format"], results["classes"]) == (1, ["normal", "sick"])
    assert set(results["test"]) == {"evolved", "mean", "best_single"}
    auc = results["test"]["evolved"]["roc_auc"]
    assert auc["value"] == pytest.approx(roc_auc_score(table["label"] == "sick", table["p_sick"]))
    assert 0.7 < auc["low"] <= auc["value"] <= auc["high"]
    assert len(list(study.folder.glob("explanations/*.merged.png"))) == 2


def test_changing_every_test_label_changes_no_weight_tree_or_threshold(study, scans, tmp_path):
    manifest = pd.read_csv(scans / "manifest.csv")
    is_test = manifest["split"] == "test"
    manifest.loc[is_test, "label"] = manifest["label"][is_test].map({"normal": "sick", "sick": "normal"})
    changed = with_manifest(scans, tmp_path, manifest)

    def contents(result):
        files = sorted(path for path in (result.folder / "ensemble").rglob("*") if path.is_file())
        return {path.name: path.read_bytes() for path in files}

    assert contents(changed) == contents(study) and len(contents(study)) > 3
    for model, scores in changed.results["test"].items():
        assert scores["roc_auc"]["value"] == pytest.approx(1 - study.results["test"][model]["roc_auc"]["value"])


def test_shuffled_labels_give_an_interval_that_holds_one_half(scans, tmp_path):
    manifest = pd.read_csv(scans / "manifest.csv")
    by_group = manifest.groupby("group")["label"].first()
    manifest["label"] = manifest["group"].map(by_group.sample(frac=1, random_state=0).set_axis(by_group.index))
    result = with_manifest(scans, tmp_path, manifest)
    auc = result.results["test"]["evolved"]["roc_auc"]
    assert auc["low"] < 0.5 < auc["high"]
    assert "no evidence of doing better than chance" in (result.folder / "report.html").read_text()


def test_the_seed_decides_the_result_whatever_the_row_order_or_jobs(study, scans, tmp_path):
    shuffled = pd.read_csv(scans / "manifest.csv").sample(frac=1, random_state=1)
    again = with_manifest(scans, tmp_path, shuffled, **{"compute.jobs": 1})
    np.testing.assert_allclose(predictions(again)["p_sick"], predictions(study)["p_sick"], atol=1e-6)


def test_a_loaded_ensemble_and_its_module_give_the_studys_predictions(study, scans, tmp_path):
    model, expected = foldwise.load(shutil.copytree(study.folder, tmp_path / "moved")), predictions(study)
    table = model.predict(scans / "manifest.csv").set_index("path").loc[expected["path"]]
    np.testing.assert_allclose(table["p_sick"], expected["p_sick"], atol=1e-5)
    assert list(table["predicted"]) == list(expected["predicted"]) and table["p_sick"].dtype == np.float32
    with torch.no_grad():
        direct = model.module(as_inputs(model.blueprint.reader.read(scans / expected["path"][0]).items, model.device))
    assert direct[0, 1].item() == pytest.approx(expected["p_sick"][0], abs=1e-5)


def test_finished_work_is_reused_and_a_changed_study_keeps_the_old_result(study, scans, tmp_path):
    out = shutil.copytree(study.folder, tmp_path / "copy")
    before, written = stamps(out), stamps(out, "predictions.csv")
    assert foldwise.run(scans / "tiny.yaml", out, settings={"explain.cases": 2}).run_id == study.run_id
    assert (stamps(out), stamps(out, "predictions.csv")) == (before, written)
    changed = foldwise.run(scans / "tiny.yaml", out, settings={"recipes.1.epochs": 2, "fusion.budget": 2})
    assert before.items() < stamps(out).items() and len(stamps(out)) - len(before) in (2, 3)
    assert len(list(out.glob("ensemble/members/*"))) == 2 and changed.results["times_scored"] == 2
    earlier = foldwise.Result.read(out / "earlier" / study.results["key"])
    assert predictions(earlier).equals(predictions(study))


def test_dev_keeps_the_test_part_sealed(scans, tmp_path):
    result = foldwise.run(scans / "tiny.yaml", tmp_path, dev=True, settings={"explain.cases": 1})
    parts = pd.read_csv(tmp_path / "splits.csv").set_index("path")["part"]
    assert set(parts[predictions(result)["path"]]) == {"validation"}
    assert "test" not in result.results and result.model_uri.startswith("models:/m-")
    assert foldwise.run(scans / "tiny.yaml", tmp_path).results["times_scored"] == 1


def test_the_papers_procedure_reports_its_four_approaches(scans, tmp_path):
    settings = {"fusion.method": "paper", "evidence.procedure": "paper", "training.stopping": "left_out"}
    settings |= {"training.epochs": 60, "training.patience": 2, "training.schedule": "constant"}
    results = foldwise.run(scans / "tiny.yaml", tmp_path, settings=settings | {"training.augment.rotate": 5}).results
    auc = {model: scores["roc_auc"]["value"] for model, scores in results["test"].items()}
    assert set(auc) == {"evolved", "mean", "best_single", "upper_bound"} and auc["upper_bound"] >= auc["evolved"]
    assert (len(results["members"]), results["interval_level"], results["fusion"]["threshold"]) == (
        6,
        0.9,
        0.5,
    )
    for member in results["members"]:
        losses = [epoch["stopping_loss"] for epoch in member["history"]]
        assert np.argmin(losses) == len(losses) - 3
    assert "chosen on the test part" in (tmp_path / "report.html").read_text()


def test_three_classes_on_a_shared_trunk(tmp_path):
    write_scans(tmp_path, 90, classes=("mole", "<b>=1+1", "=2$^$"))
    recipes = [
        {"architecture": "resnet10t", "weights": "none", "freeze": 1, "stages": 2, "head": h}
        for h in ("softmax", "gev")
    ]
    settings = {"recipes": recipes, "data.positive": ["<b>=1+1", "=2$^$"], "training.stopping": "inner"}
    stages = []
    result = foldwise.run(
        tmp_path / "tiny.yaml",
        tmp_path / "out",
        settings=settings | {"fusion.cost": "latency", "explain.cases": 3},
        progress=lambda stage: stages.append(stage) or (lambda done, total: None),
    )
    assert stages.count("Computing the frozen trunk") == 1 == len(list(result.folder.glob("ensemble/trunks/*")))
    table = predictions(result)
    assert set(table["label"]) == {"mole", "<b>=1+1", "'=2$^$"}
    np.testing.assert_allclose(table["positive_probability"], 1 - table["p_mole"], atol=1e-6)
    again = foldwise.load(result.folder).predict([tmp_path / path for path in table["path"]])
    np.testing.assert_allclose(again["p_mole"], table["p_mole"], atol=1e-5)
    assert "<b>" not in (result.folder / "report.html").read_text()


def test_own_networks_need_permission_to_load_and_diverged_ones_are_left_out(scans, tmp_path):
    result = foldwise.run(
        scans / "tiny.yaml", tmp_path, settings={"recipes": ["networks:linear", "networks:exploding"]}
    )
    assert result.results["fusion"]["formula"] == "networks-linear" and "diverged" in result.results["notes"][0]
    with pytest.raises(foldwise.InputError, match="allow-import"):
        foldwise.load(tmp_path)
    assert len(foldwise.load(tmp_path, allow_import=True).predict(scans / "scans")) == 144


def test_damaged_or_newer_ensembles_are_refused(study, tmp_path):
    folder = shutil.copytree(study.folder / "ensemble", tmp_path / "ensemble")
    next(folder.glob("members/*")).write_bytes(b"damaged")
    with pytest.raises(foldwise.InputError, match="missing or damaged"):
        foldwise.load(folder).module  # noqa: B018
    (folder / "ensemble.json").write_text('{"format": 2}')
    with pytest.raises(foldwise.InputError, match="newer foldwise"):
        foldwise.load(folder)


def test_a_busy_folder_or_one_with_the_users_files_is_refused(scans, tmp_path):
    with claimed(tmp_path / "busy"), pytest.raises(foldwise.InputError, match="Another process"):
        foldwise.run(scans / "tiny.yaml", tmp_path / "busy")
    (tmp_path / "figures").mkdir()
    with pytest.raises(foldwise.InputError, match="files of your own"):
        foldwise.run(scans / "tiny.yaml", tmp_path)


def test_each_recipe_loads_by_itself_although_they_lay_out_one_trunk_differently(scans, tmp_path):
    whole = {"name": "whole", "architecture": "resnet10t", "weights": "none"}
    settings = {
        "recipes": [whole, whole | {"name": "short", "stages": 2}],
        "training.epochs": 1,
        "fusion.method": "median",
    }
    model = foldwise.load(foldwise.run(scans / "tiny.yaml", tmp_path, settings=settings, dev=True).folder)
    items = model.blueprint.reader.read(next((scans / "scans").iterdir())).items
    apart = [model.only(name).member_probabilities(items) for name in ("whole", "short")]
    np.testing.assert_allclose(np.concatenate(apart, axis=1), model.member_probabilities(items), atol=1e-6)
