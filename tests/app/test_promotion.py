import shutil

import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient
from scans import cli, write_scans
from sklearn.metrics import roc_auc_score

import foldwise
from foldwise.mlflow.settings import tracking_uri


def registry(name):
    client = MlflowClient(tracking_uri())
    model = client.get_registered_model(name)
    versions = {str(v.version): (v.tags, v.description) for v in client.search_model_versions(f"name = '{name}'")}
    return {alias: str(version) for alias, version in model.aliases.items()}, model.tags, versions


def failures(*arguments, **options):
    with pytest.raises(foldwise.Refused) as refusal:
        foldwise.promote(*arguments, **options)
    return {check.title.split()[0]: check.figures for check in refusal.value.checks if not check.passed}


@pytest.fixture(scope="module")
def champion(study):
    return foldwise.promote(study.folder, "gated")


def test_a_worse_candidate_is_refused_unless_overruled_and_rollback_restores(champion, study, scans, tmp_path):
    weak = {"training.learning_rate": 1e-9, "training.epochs": 1, "promotion.minimums": {"roc_auc": 0.99}}
    worse = foldwise.run(scans / "tiny.yaml", tmp_path, settings=weak)
    before = registry("gated")
    assert before[0] == {"champion": "1"} and before[2]["1"][0]["champion.decision"] == "promoted"
    assert study.run_id in before[2]["1"][1] and "the ensemble's ROC-AUC is" in before[2]["1"][1]
    failed = failures(worse.folder, "gated")
    tables = [pd.read_csv(each.folder / "predictions.csv") for each in (worse, study)]
    areas = [roc_auc_score(table["label"] == "sick", table["p_sick"]) for table in tables]
    assert set(failed) == {"meets", "is"} and "{:.3f} against {:.3f}".format(*areas) in failed["is"]
    assert registry("gated") == before
    forced = foldwise.promote(worse.folder, "gated", override="a drill")
    aliases, _, versions = registry("gated")
    assert aliases == {"champion": forced.version} and versions[forced.version][0]["champion.reason"] == "a drill"
    assert "back at version 1" in cli("rollback", "gated").stdout
    assert foldwise.load("models:/gated@champion").digest == foldwise.load(study.folder).digest
    with pytest.raises(foldwise.InputError, match="no version before 1"):
        foldwise.rollback("gated")


def test_groups_that_the_champion_trained_on_dont_count(champion, scans, tmp_path):
    manifest = pd.read_csv(scans / "manifest.csv").assign(path=lambda rows: [scans / path for path in rows["path"]])
    manifest["split"] = np.where(manifest["group"].str[-3:].astype(int) < 48, "test", "train")
    manifest.to_csv(tmp_path / "resplit.csv", index=False)
    settings = {"data.manifest": tmp_path / "resplit.csv", "promotion.margin": 0.2}
    rival = foldwise.run(scans / "tiny.yaml", tmp_path / "out", settings=settings)
    assert "16 groups that neither was fitted on (32 groups are left out)" in failures(rival.folder, "gated")["is"]
    fresh = write_scans(tmp_path / "new", seed=1)
    fresh.assign(group="new-" + fresh["group"]).to_csv(tmp_path / "new" / "manifest.csv", index=False)
    promoted = foldwise.promote(rival.folder, "gated", on=tmp_path / "new" / "manifest.csv")
    assert "120 groups" in promoted.checks[-1].figures and registry("gated")[0] == {"champion": promoted.version}
    foldwise.rollback("gated")


def test_what_cant_be_reproduced_or_checked_is_refused(champion, scans, tmp_path):
    rival = foldwise.run(scans / "tiny.yaml", tmp_path, settings={"training.epochs": 7})
    table = pd.read_csv(tmp_path / "predictions.csv")
    table.assign(p_sick=table["p_sick"] + 0.01).to_csv(tmp_path / "predictions.csv", index=False)
    (tmp_path / "ensemble" / "seen.json").unlink()
    failed = failures(rival.folder, "gated")
    assert "differ by at most 0.01" in failed["reproduces"] and "fitted on is unknown" in failed["is"]


def test_mistakes_are_explained_and_promoting_twice_changes_nothing(champion, study, tmp_path):
    before = registry("gated")
    assert "already" in foldwise.promote(study.folder, "gated").decision and registry("gated") == before
    for options, message in [
        ({"alias": "latest"}, "no alias"),
        ({"name": "a'b"}, "only letters"),
        ({"override": " "}, "reason"),
    ]:
        with pytest.raises(foldwise.InputError, match=message):
            foldwise.promote(study.folder, **options)
    copy = shutil.copytree(study.folder, tmp_path / "copy")
    (copy / "results.json").write_text((copy / "results.json").read_text().replace(study.run_id, "0" * 32))
    with pytest.raises(foldwise.InputError, match="doesn't hold the study"):
        foldwise.promote(copy)
