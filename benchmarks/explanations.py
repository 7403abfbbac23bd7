"""LIME, Kernel SHAP and Integrated Gradients of an ensemble, beside Captum in float32 at its best batch size.

python -m benchmarks.explanations [IMAGES]

The ensemble is four ResNet-18 members with all layers tuned, so no trunk is shared. Each map's error is its distance
from a long run. Captum gets the fewest samples or steps, of a rising series, with which its error is no larger.
"""

import contextlib
import itertools
import sys
import tempfile
from dataclasses import replace

import loky
import numpy as np
import pandas as pd
import torch
from captum._utils.models.linear_model import SkLearnRidge
from captum.attr import IntegratedGradients, KernelShap, Lime
from safetensors.torch import load_file

import foldwise
from benchmarks.common import data_folder, report_ratio, timed
from foldwise.explain import ExplainSettings
from foldwise.explain.case import make_case
from foldwise.explain.methods import attribute
from foldwise.explain.surrogates import LIME, SHAP, fit_surrogate
from foldwise.training.networks import build_network

STUDY = {"images.size": 128, "split.folds": 2, "training.epochs": 5, "explain.cases": 0, "fusion.method": "median"}
STUDY["recipes"] = [{"architecture": "resnet18.a1_in1k", "learning_rate": 3e-3}, {"architecture": "resnet18.tv_in1k"}]
METHODS, LONG_SAMPLES, LONG_STEPS = ("lime", "shap", "ig"), 5000, 200


def plain_ensemble(model):
    networks = []
    for entry in model.blueprint.members:
        networks.append(network := build_network(entry.recipe, model.blueprint.reader, 2, initialise=False))
        network.tuned.load_state_dict(load_file(model.folder / "members" / f"{entry.name}.safetensors"))
        network.eval().requires_grad_(False).to(memory_format=torch.contiguous_format)
    return lambda inputs: model.fusion([network(inputs.contiguous()).exp() for network in networks], torch)


def cosine_kernel(original, perturbed, mask, **options):
    return LIME.weight(int(mask.sum()), mask.numel())


def captum(method, forward, case, count, batch):
    common = {"inputs": case.inputs, "baselines": case.baseline, "target": case.target}
    if method == "ig":
        return (
            IntegratedGradients(forward)
            .attribute(**common, n_steps=count, internal_batch_size=batch)
            .sum((0, 1))
            .numpy()
        )
    torch.manual_seed(1)
    explainer = KernelShap(forward) if method == "shap" else Lime(forward, SkLearnRidge(alpha=1.0), cosine_kernel)
    options = {"feature_mask": torch.from_numpy(case.features)[None, None], "return_input_shape": False}
    return explainer.attribute(**common, **options, n_samples=count, perturbations_per_eval=batch)[0].numpy()


def error(values, reference):
    return np.linalg.norm(values - reference) / np.linalg.norm(reference)


def fewest(method, case, reference, allowed):
    """Found on the case's remembered outputs, by explaining a row of switches for the superpixels."""
    forward = case.module
    if method != "ig":
        count, hiding = case.feature_count, case.hiding
        switches = {"inputs": torch.ones(1, 1, 1, count), "baseline": torch.zeros(1, 1, 1, count)}
        case = replace(case, **switches, features=np.arange(count)[None])

        def forward(shown):
            return torch.from_numpy(hiding(shown.flatten(1).bool().numpy()))

    first, limit, batch = (4, LONG_STEPS / 2, 2) if method == "ig" else (100, LONG_SAMPLES, 500)
    rising = (round(first * 1.2**step) for step in itertools.count())
    return next(
        n for n in rising if 1.2 * n > limit or error(captum(method, forward, case, n, batch), reference) <= allowed
    )


def main(images=1):
    manifest, seconds = data_folder() / "ecg" / "ptbxl.csv", []
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        model = foldwise.load(result := foldwise.run(manifest, settings=STUDY, dev=True).folder)
        forward, table = plain_ensemble(model), pd.read_csv(result / "predictions.csv").query("label == predicted")
        model.module.eval()
    loky.get_reusable_executor(reuse=True).shutdown()
    for path in table.groupby("label").head(-(-images // 2))["path"][:images]:
        item = model.blueprint.reader.read(manifest.parent / path).items[0]

        def case_of(precision, seed=0, item=item):
            case = make_case(
                model.module, item, "images", int(model.outcome(item[None]).decided[0]), ExplainSettings(), seed, "cpu"
            )
            case.hiding.precision = precision or case.hiding.precision
            return case

        exact, own = case_of("float32", 7), {name: case_of(name) for name in (None, "float32")}
        own[None].hiding(np.eye(exact.feature_count, dtype=bool)[:32])
        for method in METHODS:
            if method == "ig":
                reference = captum(method, model.module, exact, LONG_STEPS, 4)
            else:
                reference = fit_surrogate(LIME if method == "lime" else SHAP, exact, LONG_SAMPLES).weights
            (fast, found), (plain, _) = (timed(attribute, case, method) for case in own.values())
            allowed = error(found.values if method == "ig" else exact.by_feature(found.values), reference)
            count = fewest(method, case_of(None), reference, allowed)
            trial = 8 if method == "ig" else 64
            batch = min((2, 4, 8, 16, 32), key=lambda size: timed(captum, method, forward, exact, trial, size)[0])
            slow, theirs = timed(captum, method, forward, exact, count, batch)
            peer = f"Captum {slow:.1f} s, {error(theirs, reference):.3f}, {count} in batches of {batch}"
            print(f"{method}: {fast:.1f} s ({plain:.1f} s in float32), error {allowed:.3f}; {peer}", flush=True)
            seconds.append((fast, plain, slow))
    fast, plain, slow = np.sum(seconds, axis=0)
    report_ratio("explanations", "Captum", slow / fast, 3, f"{fast:.0f} s against {slow:.0f} s")
    report_ratio("explanations without bfloat16", "Captum", slow / plain, 3, f"{plain:.0f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
