"""The audit of CAM, Grad-CAM and the random control, beside the infant paper's loop of one input at a time.

python -m benchmarks.skeleton_audit [DRAWS]

Both have the ten published architectures, one window, the same draws and one thread, since cores share out windows.
"""

import sys

import numpy as np
import torch
from torch.nn import functional

from benchmarks.common import report, report_ratio, timed
from benchmarks.skeleton_prediction import published_ensemble
from foldwise.explain import AuditSettings, ExplainSettings
from foldwise.explain.audit.perturbation import Perturber
from foldwise.explain.case import make_case
from foldwise.explain.methods import attribute

METHODS, KS = ("cam", "gradcam", "random"), (1, 4, 7, 10, 13, 16, 19)


def scaled(values):
    return values / values.abs().max()


def respond(networks, window, method=None):
    """The median probability, the members' logits, and the explanation of the second class."""
    probabilities, logits, maps = [], [], []
    for gcn, head in (network.tuned for network in networks):
        seen = []
        with (
            gcn.main.register_forward_hook(lambda *call, seen=seen: seen.append(call[2])),
            torch.set_grad_enabled(method == "gradcam"),
        ):
            logits.append(gcn(window)[0, 0])
        probabilities.append(head(logits[-1].detach().view(1, 1)).exp()[0, 1])
        features = seen[0][0].detach()
        if method == "gradcam":
            weights = torch.autograd.grad(logits[-1], seen[0])[0][0].mean((1, 2))[:, None]
        elif method == "cam":
            weights = torch.linalg.multi_dot(
                [torch.eye(1), *(each.weight.detach() for each in gcn.classifier[::-1] if hasattr(each, "weight"))]
            )
            weights = weights.view(-1, len(features)).T
        if method in ("cam", "gradcam"):
            over_time = functional.interpolate(
                (weights[..., None] * features).sum(0)[None], window.shape[2], mode="linear"
            )
            maps.append(scaled(over_time[0].mean(1)))
    explanation = torch.stack(maps).quantile(0.5, 0) if maps else 2 * torch.rand(window.shape[3]) - 1
    probability = torch.stack(probabilities).quantile(0.5)
    return (
        torch.stack([1 - probability, probability]).double(),
        torch.stack(logits).detach().double(),
        scaled(explanation).double(),
    )


def change(before, after):
    return max(float((after - before).norm() / before.norm()), 1e-6)


def paper_loop(networks, window, parents, orders, offsets):
    def streams(x):
        return {"ris_position": x, "ris_velocity": x.diff(dim=2), "ris_bone": x - x[..., parents]}

    values = {}
    for method, order in orders.items():
        output, logits, explanation = respond(networks, window.float(), method)
        for k, (constant, smooth) in offsets.items():
            is_top, found = torch.from_numpy(order.argsort() < k), {}
            for still, waving in zip(constant, smooth, strict=True):
                others = respond(networks, (window + still * ~is_top).float())[0]
                found.setdefault("pgu", []).append(abs(float(others[1] - output[1])))
                for offset, measures in (
                    (still, ("ris_position", "ris_bone", "ros", "rrs")),
                    (waving, ("ris_velocity",)),
                ):
                    moved = window + offset * is_top
                    new_output, new_logits, new_explanation = respond(networks, moved.float(), method)
                    if offset is still:
                        found.setdefault("pgi", []).append(abs(float(new_output[1] - output[1])))
                    pairs = {"ros": (output, new_output), "rrs": (logits, new_logits)}
                    pairs |= {name: (stream, streams(moved)[name]) for name, stream in streams(window).items()}
                    for measure in measures if new_output.argmax() == output.argmax() else ():
                        found.setdefault(measure, []).append(
                            change(explanation, new_explanation) / change(*pairs[measure])
                        )
            values |= {(method, name, k): (np.mean if name[0] == "p" else max)(each) for name, each in found.items()}
    return values


def both(ensemble, networks, window, ks, draws):
    """Each one's seconds and values. The control's stability is left out of these, since each draws its own maps."""
    reader = ensemble.blueprint.reader
    case = make_case(ensemble.module, window, "skeletons", 1, ExplainSettings(), 0, "cpu")
    orders = {method: np.argsort(-case.by_feature(attribute(case, method).values)) for method in METHODS}
    perturber = Perturber(case, reader, AuditSettings(draws=draws), ensemble.fusion.cutoffs)
    fast, records = timed(lambda: list(perturber.records(orders, ks)))
    offsets, parents = {k: perturber.offsets(k) for k in ks}, list(reader.layout.parent_indices)
    slow, theirs = timed(paper_loop, networks, case.inputs.double().contiguous(), parents, orders, offsets)
    ours = {(r.method, r.measure, r.k): r.value for r in records if r.method != "random" or r.measure[0] == "p"}
    return (fast, np.array(list(ours.values()))), (slow, np.array([theirs.get(key, np.nan) for key in ours]))


def main(draws=8):
    torch.set_num_threads(1)
    ensemble, networks, windows = published_ensemble(4)
    both(ensemble, networks, windows[1], [1], 1)
    (fast, ours), (slow, theirs) = both(ensemble, networks, windows[0], KS, draws)
    report_ratio("skeleton audit", "the paper's loop", slow / fast, 5, f"{fast:.1f} s against {slow:.1f} s")
    gaps = np.abs(ours - theirs) / (np.abs(theirs) + 1e-4)
    report(
        "relative difference of the values",
        f"median {np.median(gaps):.1e}, at most {gaps.max():.1e}",
        0.02,
        gaps.max() <= 0.02,
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
