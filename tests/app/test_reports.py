import shutil

import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient
from scans import cli, write_scans
from sklearn.metrics import roc_auc_score

import foldwise
from foldwise.mlflow.settings import tracking_uri
from foldwise.pipeline.entry import read_cohort
from foldwise.report.findings import outlook
from foldwise.study import load_study

ODD = "<b>=1+1"


def roc_auc(table, positive="sick"):
    return roc_auc_score(table["label"] == positive, table[f"p_{positive}"])


@pytest.fixture(scope="module")
def two_sites(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sites")
    manifest = write_scans(folder, 160, classes=("normal", ODD))
    number = manifest["group"].str[-3:].astype(int)
    manifest = manifest.assign(site=np.where(number < 80, "=north", "<i>south"), Sex=np.where(number % 4 < 2, "F", "M"))
    manifest.to_csv(folder / "manifest.csv", index=False)
    settings = {"evidence.site_matrix": True, "evidence.threshold.sensitivity": 0.9, "evidence.prevalence": 0.05}
    result = foldwise.run(folder / "tiny.yaml", folder / "out", settings=settings | {"explain.cases": 1})
    return result, pd.read_csv(result.folder / "predictions.csv").merge(manifest[["path", "site", "Sex"]])


def test_sites_and_subgroups_equal_scikit_learn_and_reach_mlflow(two_sites):
    result, table = two_sites
    for column, found in (("site", result.results["sites"]), ("Sex", result.results["subgroups"]["Sex"])):
        for level, rows in table.groupby(column):
            assert found[level]["roc_auc"]["value"] == pytest.approx(roc_auc(rows, ODD))
    matrix = result.results["site_matrix"]
    assert set(matrix) == {"=north", "<i>south", "(all sites)"}
    assert all(cell["roc_auc"]["value"] > 0.6 for row in matrix.values() for cell in row.values())
    metrics = MlflowClient(tracking_uri()).get_run(result.run_id).data.metrics
    assert metrics["subgroups.Sex.F.roc_auc.low"] == result.results["subgroups"]["Sex"]["F"]["roc_auc"]["low"]
    assert {"site_alone.roc_auc.value", "at_prevalence.ppv.high", "consistency.value", "net_benefit.low"} <= set(
        metrics
    )


def test_the_report_opens_offline_and_users_text_stays_text(two_sites, page):
    folder, requests = two_sites[0].folder, []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((folder / "report.html").as_uri())
    assert "the ensemble's ROC-AUC is" in page.locator(".finding").inner_text()
    widths = page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth)")
    assert len(widths) == 8 and min(widths) > 0
    assert all(url.startswith(("file:", "data:")) for url in requests)
    text = page.inner_text("body")
    assert ODD in text and "<i>south" in text and not page.locator("b, i").count()
    assert "chosen for a sensitivity of 0.9" in text and page.pdf().startswith(b"%PDF")
    assert list(pd.read_csv(folder / "tables" / "sites.csv")["Site"][:2]) == ["<i>south", "'=north"]
    assert r"\textless{}b\textgreater{}=1+1" in (folder / "tables" / "confusion.tex").read_text()
    assert len(list(folder.glob("figures/*.svg"))) == 7


def test_outer_folds_test_every_group_once_by_an_ensemble_that_never_saw_it(scans, tmp_path):
    manifest = pd.read_csv(scans / "manifest.csv").drop(columns="split")
    manifest.assign(path=[scans / path for path in manifest["path"]]).to_csv(tmp_path / "all.csv", index=False)
    settings = {"data.manifest": tmp_path / "all.csv", "split.outer_folds": 2, "explain.cases": 1}
    result = foldwise.run(scans / "tiny.yaml", tmp_path / "out", settings=settings)
    table, splits = (pd.read_csv(result.folder / name) for name in ("predictions.csv", "splits.csv"))
    assert (
        sorted(table["path"]) == sorted(splits["path"]) and splits.groupby("group")["outer_fold"].nunique().max() == 1
    )
    assert result.results["test"]["evolved"]["roc_auc"]["value"] == pytest.approx(roc_auc(table))
    cohort = read_cohort(load_study(scans / "tiny.yaml", None, settings), tmp_path)
    assert all(parts.groupby(cohort.samples["group"]).nunique().max() == 1 for parts in cohort.outer_parts)
    assert all(check.passed for check in foldwise.promote(result.folder, "nested").checks)


def test_evaluate_leaves_out_known_files_and_patients_and_says_when_it_cant_tell(study, scans, tmp_path):
    new, trained = write_scans(tmp_path, 60, seed=2), pd.read_csv(scans / "manifest.csv").query("split == 'train'")
    new["group"] = "new-" + new["group"]
    shutil.copy(scans / trained["path"].iloc[0], tmp_path / new["path"][0])
    new.loc[2, "group"] = trained["group"].iloc[1].upper()
    new.to_csv(tmp_path / "manifest.csv", index=False)
    result = foldwise.evaluate(study.model_uri, tmp_path / "manifest.csv", tmp_path / "out")
    assert result.results["overlap"] == {"checked": True, "files": 1, "ids": 1, "samples": 3, "groups": 2}
    table = pd.read_csv(result.folder / "predictions.csv")
    assert list(table["path"]) == list(new["path"][3:])
    assert result.results["external"]["evolved"]["roc_auc"]["value"] == pytest.approx(roc_auc(table))
    assert "secret" not in (study.folder / "ensemble" / "seen.json").read_text()
    elsewhere = shutil.copytree(study.folder / "ensemble", tmp_path / "a" / "b" / "ensemble")
    done = cli("evaluate", elsewhere, tmp_path / "manifest.csv", cwd=tmp_path / "a")
    assert "Overlap with the training data is unchecked" in done.stdout and "72 external samples" in done.stdout


def test_compare_reads_a_studys_own_predictions(study, tmp_path):
    table = pd.read_csv(study.folder / "predictions.csv")
    table.assign(noise=np.random.default_rng(0).random(len(table))).to_csv(tmp_path / "both.csv", index=False)
    done = cli("compare", tmp_path / "both.csv", "--baseline", "noise", "--out", tmp_path / "table.csv")
    row = pd.read_csv(tmp_path / "table.csv").query("metric == 'roc_auc' and model == 'p'").iloc[0]
    expected = study.results["test"]["evolved"]["roc_auc"]
    assert (row["value"], row["low"]) == pytest.approx((expected["value"], expected["low"])), done.stderr
    assert row["p_value"] < 0.01


@pytest.mark.parametrize(("groups", "rarest", "folds"), [(12, 4, None), (40, 2, None), (40, 4, 4), (40, 20, 5)])
def test_check_suggests_outer_folds_only_where_they_would_give_an_interval(groups, rarest, folds):
    said = outlook({"outer_folds": 0, "groups": groups, "expected": {"intervals": None, "rarest_groups": rarest}})
    assert f"outer_folds={folds}" in said if folds else "outer_folds" not in said
