"""Each folder was written by that release from a demo's synthetic data, and is cut to three of its test samples."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import foldwise
from foldwise.study import load_study

RELEASED = sorted((Path(__file__).parents[1] / "released").iterdir())


@pytest.mark.parametrize("folder", RELEASED, ids=lambda folder: folder.name)
def test_a_released_study_still_predicts_the_same_and_can_be_audited(folder, tmp_path):
    expected = pd.read_csv(folder / "predictions.csv")
    table = foldwise.load(folder).predict(folder / "predictions.csv")
    pd.testing.assert_frame_equal(table, expected, atol=1e-4, check_dtype=False)
    assert len(load_study(folder / "study.yaml").recipes) == 2
    copy = shutil.copytree(folder, tmp_path / "copy")
    audited = foldwise.audit(copy, settings={"audit.cases": 1, "audit.deep_cases": 0, "audit.methods": "cam"})
    report, stored = (copy / "report.html").read_text(), foldwise.Result.read(folder).results
    assert audited.results["subjects"]["ensemble"]["verdict"] in report
    assert f"{stored['test']['evolved']['roc_auc']['value']:.3f}" in report
