"""Each method beside an independent implementation."""

import itertools
import math

import numpy as np
import pytest
import torch
from captum.attr import LayerGradCam
from torch import nn
from torch.nn import functional

from benchmarks.skeleton_audit import both as both_audits
from benchmarks.skeleton_prediction import published_ensemble
from foldwise.cohort import PoseSettings
from foldwise.cohort.images import ImageReader, background
from foldwise.cohort.poses.layouts import LAYOUTS
from foldwise.cohort.poses.reader import PoseReader
from foldwise.ensembles.fusion.fusion import Fusion
from foldwise.ensembles.fusion.tree import node
from foldwise.ensembles.module import EnsembleModule
from foldwise.explain import ExplainSettings
from foldwise.explain.audit.criteria import relevance
from foldwise.explain.audit.perturbation import relative_change
from foldwise.explain.case import Attribution, make_case
from foldwise.explain.methods import attribute
from foldwise.explain.segments import SEGMENTATIONS, superpixels
from foldwise.training import Recipe
from foldwise.training.inference import for_inference
from foldwise.training.networks import as_inputs, build_network

IMAGE = np.random.default_rng(0).integers(0, 256, (8, 8, 3), dtype=np.uint8).repeat(8, 0).repeat(8, 1)
WINDOW = np.random.default_rng(0).normal(0, 0.3, (24, 19, 2)).astype(np.float32)
POSES = PoseReader(layout=LAYOUTS["infant"], settings=PoseSettings(window=24))


def networks(count, architecture="tiny-cnn", classes=3, **recipe):
    torch.manual_seed(0)
    reader = ImageReader(width=64, height=64) if isinstance(architecture, str) else POSES
    recipe = Recipe(name="a", architecture=architecture, weights="none", **recipe)
    return [for_inference(build_network(recipe, reader, classes)) for _ in range(count)]


def joined(members, tree=0, classes=3):
    fusion = Fusion.of(tree, [str(index) for index in range(len(members))], "abc"[:classes])
    indices = range(len(members))
    return EnsembleModule(
        [members[0].trunk], [m.tuned for m in members], [0 for _ in indices], [[i] for i in indices], fusion
    )


def case_of(module, item=IMAGE, target=1, seed=0, **settings):
    kind = "images" if item is IMAGE else "skeletons"
    case = make_case(module, item, kind, target, ExplainSettings(**settings), seed, "cpu")
    case.hiding.precision = "float32"
    return case


class Interacting(nn.Module):
    def forward(self, inputs):
        cells = functional.adaptive_avg_pool2d(inputs[:, 0], 4).flatten(1) - 0.5
        positive = torch.sigmoid(3 * cells @ torch.linspace(-1, 1, 16) + 20 * cells[:, 0] * cells[:, 5] * cells[:, 15])
        return torch.stack([1 - positive, positive], 1)


def shapley_values(case):
    count = case.feature_count
    masks = np.array(list(itertools.product((False, True), repeat=count)))
    outputs = case.output(torch.where(torch.from_numpy(masks[:, None, case.features]), case.inputs, case.baseline))
    worth = dict(zip(map(tuple, masks), outputs.tolist(), strict=True))
    values = np.zeros(count)
    for mask in worth:
        for feature in np.flatnonzero(~np.array(mask)):
            gain = worth[(*mask[:feature], True, *mask[feature + 1 :])] - worth[mask]
            values[feature] += gain / (count * math.comb(count - 1, sum(mask)))
    return values


@pytest.mark.parametrize(("samples", "tolerance"), [(512, 1e-5), (400, 0.01)])
def test_kernel_shap_gives_the_exact_shapley_values_and_sampling_nears_them(samples, tolerance):
    case = case_of(Interacting(), segmentation="grid", segments=9, samples=samples, tolerance=0)
    found = attribute(case, "shap")
    np.testing.assert_allclose(case.by_feature(found.values), shapley_values(case), atol=tolerance)
    assert (found.facts["shap"]["error"] == 0) == (samples == 512)


def test_lime_agrees_with_the_lime_package():
    from lime.lime_image import LimeImageExplainer

    case = case_of(Interacting(), segmentation="grid", segments=16, samples=3000, tolerance=0)
    theirs = LimeImageExplainer(feature_selection="none", random_state=0).explain_instance(
        IMAGE,
        lambda images: case.module(as_inputs(images)).numpy(),
        hide_color=background(IMAGE),
        num_samples=6000,
        batch_size=500,
        segmentation_fn=lambda image: case.features,
    )
    expected = np.array([weight for _, weight in sorted(theirs.local_exp[1])])
    np.testing.assert_allclose(
        case.by_feature(attribute(case, "lime").values), expected, atol=0.03 * abs(expected).max()
    )


@pytest.mark.parametrize("method", ["lime", "shap"])
def test_sampling_ends_when_stable_and_its_stated_error_is_the_true_one(method):
    settings = {"segmentation": "grid", "segments": 16, "tolerance": 0.05}
    truth = attribute(case_of(Interacting(), **settings | {"samples": 8000, "tolerance": 0}), method).values
    maps = [attribute(case_of(Interacting(), seed=seed, **settings), method) for seed in range(1, 9)]
    stated = np.mean([each.facts[method]["error"] for each in maps])
    actual = np.mean([(each.values / each.values.std() - truth / truth.std()).std() for each in maps])
    assert stated <= 0.05 and 0.6 < actual / stated < 1.4 and max(m.facts[method]["samples"] for m in maps) < 1000
    spent = attribute(case_of(Interacting(), **settings | {"samples": 40, "tolerance": 0.001}), method)
    assert "not stable after 40 samples" in spent.notes[0]


@pytest.mark.parametrize("layer", [None, 2, -1])
def test_gradcam_agrees_with_captum_and_the_grad_cam_package(layer):
    package = pytest.importorskip("pytorch_grad_cam", exc_type=ImportError)
    (network,) = networks(1)
    case = case_of(joined([network]), layer=layer)
    ours = attribute(case, "gradcam").values
    for each in network.modules():
        each.inplace = False
    convolutions = [each for each in network.modules() if isinstance(each, nn.Conv2d)]
    tapped = {None: network.tuned[0][2], 2: convolutions[1], -1: convolutions[-1]}[layer]
    logits, margin = nn.Sequential(network.trunk, network.tuned[0]), torch.tensor([-0.5, 1, -0.5])
    coarse = LayerGradCam(lambda x: logits(x) @ margin, tapped).attribute(case.inputs.clone().requires_grad_()).detach()
    expected = functional.interpolate(coarse * coarse.numel(), 64, mode="bilinear")[0, 0]
    np.testing.assert_allclose(ours, expected, atol=1e-4 * float(expected.abs().max()))
    sign = 1 if coarse.max() > 0 else -1
    with package.GradCAM(logits.requires_grad_(), [tapped]) as explainer:
        theirs = explainer(case.inputs, [lambda output: sign * output @ margin])[0]
    # The package drops negative values before it enlarges the map, and scales it from 0 to 1.
    positive = functional.interpolate((sign * coarse).relu(), 64, mode="bilinear")[0, 0]
    np.testing.assert_allclose(theirs, (positive - positive.min()) / (positive.max() - positive.min()), atol=2e-3)


@pytest.mark.parametrize("architecture", ["resnet10t", "convnext_atto", "mobilenetv3_small_050", "skin-cnn"])
def test_the_last_feature_map_is_found_in_other_architectures(architecture):
    case = case_of(joined(networks(1, architecture)))
    values = [attribute(case, method, {}).values for method in ("cam", "gradcam")]
    assert all(each.shape == (64, 64) and np.isfinite(each).all() for each in values)
    if architecture == "resnet10t":
        assert values[0].any()
        np.testing.assert_allclose(*values, atol=1e-5)


def test_members_maps_are_weighted_by_the_trees_gradient():
    members = networks(2, classes=2)
    first, second = (attribute(case_of(joined([member], classes=2)), "cam").values for member in members)
    both = joined(members, node("weighted", [0, 1], [0.8, 0.2]), classes=2)
    np.testing.assert_allclose(attribute(case_of(both), "cam").values, 0.8 * first + 0.2 * second, atol=1e-5)
    np.testing.assert_allclose(attribute(case_of(both, target=0), "cam").values, -0.8 * first - 0.2 * second, atol=1e-5)


@pytest.mark.parametrize("pooling", ["global", "spatial"])
def test_a_skeletons_cam_is_the_classifier_on_the_last_features(pooling):
    (network,) = networks(1, {"pooling": pooling, "main_levels": 1}, classes=2)
    gcn, seen = network.tuned[0], []
    case = case_of(joined([network], classes=2), WINDOW)
    cam, gradcam = (attribute(case, method).values.mean(axis=0) for method in ("cam", "gradcam"))
    gcn.main.register_forward_hook(lambda layer, inputs, output: seen.append(output[0].mean(-1).T))
    gcn(case.inputs)
    weights = gcn.classifier[-1].weight
    weights = (weights @ gcn.classifier[0].weight).view(19, -1) * 19 if pooling == "spatial" else weights
    np.testing.assert_allclose(cam, (seen[0] * weights).sum(1), atol=1e-6)
    assert np.allclose(cam, gradcam, atol=1e-6) == (pooling == "global")


def test_under_median_fusion_a_joint_has_the_median_of_the_members_scaled_values():
    members = networks(3, {"main_levels": 1}, classes=2)
    each = [attribute(case_of(joined([member], classes=2), WINDOW), "cam").values.mean(axis=0) for member in members]
    found = attribute(case_of(joined(members, node("median", range(3)), classes=2), WINDOW), "cam").values.mean(axis=0)
    np.testing.assert_allclose(found, np.median([values / abs(values).max() for values in each], axis=0), atol=1e-5)


def test_stability_and_relevance_agree_with_quantus():
    quantus = pytest.importorskip("quantus", exc_type=ImportError)
    generator, quiet = np.random.default_rng(0), {"disable_warnings": True}
    inputs, moved, explained, changed = generator.uniform(0.5, 1, (4, 1, 1, 8, 8))
    theirs = quantus.RelativeInputStability(**quiet).relative_input_stability_objective(
        inputs, moved, explained, changed
    )
    assert relative_change(explained, changed, True) / relative_change(inputs, moved, True) == pytest.approx(theirs)
    case, values, mask = case_of(Interacting()), generator.random((64, 64)), np.tri(64, dtype=bool)
    records = relevance(case, {"a": Attribution(values, 1)}, {"a": np.arange(2)}, mask)
    theirs = quantus.RelevanceMassAccuracy(normalise=False, **quiet).evaluate_batch(
        a_batch=values[None], s_batch=mask[None]
    )
    assert {record.measure: record.value for record in records}["mask_share"] == pytest.approx(theirs[0])


@pytest.mark.parametrize("way", SEGMENTATIONS)
def test_every_segmentation_gives_about_the_number_asked_for(way):
    from skimage import data

    labels = superpixels(data.astronaut()[::4, ::3], way, 30)
    assert labels.shape == (128, 171) and 18 <= labels.max() + 1 == len(np.unique(labels)) <= 42


def test_the_skeleton_audit_equals_a_plain_loop_on_the_same_draws():
    ensemble, plain, windows = published_ensemble(4, ["infant-4", "infant-5", "infant-9"])
    (_, ours), (_, theirs) = both_audits(ensemble, plain, windows[0], [2, 19], 2)
    np.testing.assert_allclose(ours, theirs, rtol=0.02, atol=1e-6)
