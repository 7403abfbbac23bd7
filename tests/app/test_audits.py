import shutil

import pandas as pd
import pytest
from mlflow import MlflowClient
from PIL import Image, ImageDraw
from scans import cli
from scipy import stats

import foldwise
from foldwise.mlflow.settings import tracking_uri

SETTINGS = {
    "audit.cases": 16,
    "audit.deep_cases": 1,
    "audit.label": "sick",
    "explain.segments": 24,
    "explain.samples": 150,
}


@pytest.fixture(scope="module")
def masked(scans, tmp_path_factory):
    folder, manifest = tmp_path_factory.mktemp("masks"), pd.read_csv(scans / "manifest.csv").query("split == 'test'")
    for row in manifest.itertuples():
        ImageDraw.Draw(mask := Image.new("L", (48, 32))).rectangle([row.left, row.top, row.left + 9, row.top + 9], 1)
        mask.save(folder / f"{row.Index}.png")
    manifest = manifest.assign(
        path=[scans / path for path in manifest["path"]], mask=[f"{i}.png" for i in manifest.index]
    )
    manifest.to_csv(folder / "manifest.csv", index=False)
    return folder / "manifest.csv"


@pytest.fixture(scope="module")
def audited(study, masked, tmp_path_factory):
    copy = shutil.copytree(study.folder, tmp_path_factory.mktemp("audited") / "study")
    return foldwise.audit(copy, masked, settings=SETTINGS)


def test_real_methods_find_the_planted_square_and_rank_above_random(audited):
    subject = audited.results["subjects"]["ensemble"]
    pointing = audited.scores.query("measure == 'pointing'").set_index("method")["mean"]
    assert pointing[["merged", "lime", "shap", "ig"]].min() >= 0.9 and pointing["random"] < 0.5
    assert subject["ranking"][-1]["method"] == "random" and audited.recommended not in (None, "random")
    assert {"consistency", "randomised", "ris", "border_share"} <= set(audited.scores["measure"])
    assert subject["verdict"] in (audited.folder.parent / "report.html").read_text()


def test_the_tests_are_scipys_on_group_means_and_all_is_logged(audited):
    cases = pd.read_csv(audited.folder / "cases.csv").query("measure == 'mask_share'")
    by_group = cases.pivot_table("value", "group", "method")
    test = audited.tests.query("measure == 'mask_share' and method == 'ig' and against == 'random'").iloc[0]
    assert test["p_paired"] == pytest.approx(stats.ttest_rel(by_group["ig"], by_group["random"]).pvalue, rel=1e-4)
    client = MlflowClient(tracking_uri())
    experiment = client.get_experiment_by_name("tiny").experiment_id
    run = client.search_runs([experiment], f"tags.`foldwise.key` = '{audited.results['key']}'")[0]
    assert run.data.metrics["audit_tests.ensemble.mask_share.ig.random.p_paired"] == pytest.approx(test["p_paired"])
    assert run.data.metrics["audit.ensemble.mask_share.ig.mean"] == pytest.approx(by_group["ig"].mean())
    assert [point.step for point in client.get_metric_history(run.info.run_id, "audit_curves.ensemble.pgi.ig")] == [
        2,
        5,
        10,
    ]


def test_a_budget_ends_the_audit_and_each_architecture_can_be_audited(study, masked, tmp_path):
    settings, estimates = {"audit.cases": 3, "audit.deep_cases": 0, "audit.methods": "cam"}, []
    brief = foldwise.audit(
        study.model_uri, masked, tmp_path, settings=settings | {"audit.minutes": 1e-9}, on_estimate=estimates.append
    )
    assert brief.results["subjects"]["ensemble"]["cases"] == 1 and brief.recommended is None and estimates[0] > 0
    whole = foldwise.audit(study.model_uri, masked, tmp_path, settings=settings | {"audit.by_architecture": True})
    assert set(whole.results["subjects"]) == {"ensemble", *foldwise.load(study.folder).fusion.leaves}


def test_one_member_is_explained_for_another_class_by_a_mix(study, scans, tmp_path):
    member, file = study.results["fusion"]["members"][0], next((scans / "scans").iterdir())
    done = cli(
        "explain",
        study.folder,
        file,
        "--member",
        member,
        "--class",
        "sick",
        "--method",
        "shap+gradcam",
        "--out",
        tmp_path,
    )
    model = foldwise.load(study.folder)
    own = model.member_probabilities(model.blueprint.reader.read(file).items)[0, 0, 1]
    assert f"'sick' at {own:.2f}" in done.stdout and (tmp_path / f"{file.stem}.shap+gradcam.png").exists()
