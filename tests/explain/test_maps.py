from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from captum.attr import IntegratedGradients
from PIL import Image
from torch import nn

import foldwise
from foldwise.explain import ExplainSettings
from foldwise.explain.case import make_case
from foldwise.explain.methods import attribute, merge

IMAGE = np.random.default_rng(0).integers(0, 256, (24, 36, 3), dtype=np.uint8)
WEIGHTS = torch.randn(3, 24, 36, generator=torch.Generator().manual_seed(0)) / 200


class Scoring(nn.Module):
    def __init__(self, link):
        super().__init__()
        self.link = link

    def forward(self, inputs):
        return self.link((inputs * WEIGHTS).sum((1, 2, 3)))[:, None]


def case_for(link, seed=0, **settings):
    return make_case(Scoring(link), IMAGE, "images", 0, ExplainSettings(**settings), seed, "cpu")


def test_lime_recovers_each_superpixels_share_of_a_linear_model():
    case = case_for(lambda x: x, samples=1000, tolerance=0, segments=12)
    shares = np.bincount(case.features.ravel(), ((case.inputs - case.baseline) * WEIGHTS).sum((0, 1)).ravel())
    np.testing.assert_allclose(attribute(case, "lime").values, shares[case.features], rtol=0.03, atol=3e-4)


def test_integrated_gradients_refine_a_steep_path_until_they_match_a_long_run():
    plain = case_for(lambda x: x)
    middle = plain.output(plain.baseline.lerp(plain.inputs, 0.4))
    case = case_for(lambda x: torch.sigmoid(3000 * (x - middle)))
    found = attribute(case, "ig")
    reference = IntegratedGradients(case.output).attribute(case.inputs, case.baseline, n_steps=2000).sum((0, 1))
    assert found.facts["ig"]["steps"] > 16 and not found.notes
    np.testing.assert_allclose(found.values, reference, rtol=0.025, atol=1e-7)


def test_merging_scales_by_the_second_moment_without_centring():
    merged = merge({"a": np.array([3.0, 3.0]), "b": np.array([0.0, -200.0])})
    np.testing.assert_allclose(merged, [0.5, (1 - np.sqrt(2)) / 2], atol=1e-6)


def test_a_map_without_evidence_says_so():
    found = attribute(case_for(lambda x: 0 * x + 0.7), "merged")
    assert not found.values.any() and len(found.notes) == 2


def test_the_seed_decides_the_map():
    first, again, other = (attribute(case_for(torch.sigmoid, seed, samples=40), "lime").values for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.mark.parametrize("method", ["merged", "lime", "ig"])
def test_the_ensembles_map_finds_the_planted_square_in_the_users_own_pixels(method, study, scans, tmp_path):
    surest = pd.read_csv(study.folder / "predictions.csv").sort_values("p_sick")["path"].iloc[-3]
    top, left = pd.read_csv(scans / "manifest.csv").set_index("path").loc[surest, ["top", "left"]]
    Image.open(scans / surest).resize((144, 96), Image.Resampling.NEAREST).save(tmp_path / "large.png")
    explanation = foldwise.load(study.folder).explain(tmp_path / "large.png", method, samples=200, segments=24)
    square = explanation.values[3 * top : 3 * top + 30, 3 * left : 3 * left + 30]
    assert explanation.class_name == "sick" and square.mean() > 3 * abs(explanation.values.mean())
    assert explanation.save(tmp_path, "large").name == f"large.{method}.png"
    assert np.load(tmp_path / f"large.{method}.npy").shape == (96, 144)


def test_the_map_of_an_ensemble_that_hardly_responds_says_that_it_is_stretched(study, scans):
    file = scans / pd.read_csv(study.folder / "predictions.csv").sort_values("p_sick")["path"].iloc[-3]
    sound, numb = foldwise.load(study.folder), foldwise.load(study.folder)
    numb.fusion = replace(numb.fusion, calibration=numb.fusion.calibration.model_copy(update={"slope": 1e-3}))
    assert ["stretched" in " ".join(model.explain(file, "ig").notes) for model in (sound, numb)] == [False, True]
