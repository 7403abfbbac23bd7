"""From trained members to the ensemble and its baselines, without a look at the test part."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from foldwise.cohort import VALIDATION, key_of
from foldwise.ensembles.blueprint import Blueprint, MemberEntry, Outcome
from foldwise.ensembles.fusion.fusion import Fusion, pool_items
from foldwise.ensembles.fusion.selection import Selection, select_tree
from foldwise.ensembles.fusion.tree import Tree, node
from foldwise.ensembles.settings import FusionSettings
from foldwise.evaluation import Threshold, choose_cutoffs, score, summed
from foldwise.training import Member, MemberStore, apply_in_batches, build_network, choose_device, for_inference

ENSEMBLE, BASELINE = "evolved", "best_single"
Leaves = dict[str, list[Member]]


@dataclass(frozen=True)
class Approach:
    """One way to combine members: the evolved ensemble, or a baseline."""

    blueprint: Blueprint
    fusion: Fusion
    members: list[Member]

    def outcome(self, store: MemberStore, rows: np.ndarray) -> Outcome:
        predictions = store.predict([(member, rows) for member in self.members], "Predicting")
        return Outcome.of(self.blueprint, self.fusion, np.stack(predictions, 1), store.cohort.item_counts(rows))


@dataclass(frozen=True)
class Assembly:
    approaches: dict[str, Approach]
    """`evolved`, `mean` and `best_single`."""
    selection: Selection
    leaves: list[str]
    rivals: list[Approach]
    """Under the paper's procedure, the final population, from which its upper bound is taken."""

    @property
    def members(self) -> list[Member]:
        """All that were trained, whether the tree uses them or not."""
        return list({m.name: m for name in ("mean", BASELINE) for m in self.approaches[name].members}.values())


def assemble(
    store: MemberStore, members: Sequence[Member], settings: FusionSettings, rule: Threshold, use_validation: bool
) -> Assembly:
    """`members` are the fold members. Those on all folds are trained here, as the procedure needs them."""
    by_recipe: Leaves = {}
    for member in members:
        by_recipe.setdefault(member.recipe.name, []).append(member)
    if settings.method == "paper":
        return _as_in_paper(store, by_recipe, settings)
    cohort, names = store.cohort, list(by_recipe)
    rows, unseen = unseen_predictions(store, list(by_recipe.values()), use_validation)
    labels, counts = cohort.labels(rows), cohort.item_counts(rows)

    def pooled(probabilities: np.ndarray) -> np.ndarray:
        return pool_items(probabilities, counts, settings.pooling)

    selection = _select(store, by_recipe, rows, unseen, settings)
    fusion = Fusion.of(selection.tree, names, cohort.classes)
    fused = pooled(fusion.uncalibrated([unseen[:, names.index(leaf)] for leaf in fusion.leaves]))
    fusion, leaves = fusion.fitted(labels, fused, rule), by_recipe
    if settings.method == "median":
        leaves = {member.name: [member] for member in members}
        fusion = replace(fusion, tree=node("median", range(len(leaves))), leaves=tuple(leaves))
    evolved = _approach(store, fusion, leaves, settings)
    if len(cohort.classes) > 2 and cohort.positive:
        is_positive = np.isin(cohort.classes, cohort.positive)[labels].astype(int)
        cutoffs = choose_cutoffs(is_positive, summed(fusion.calibrate(fused), cohort.classes, cohort.positive), rule)
        evolved = replace(evolved, blueprint=evolved.blueprint.model_copy(update={"positive_threshold": cutoffs[1]}))

    best = max(range(len(names)), key=lambda index: score("roc_auc", labels, pooled(unseen[:, index])))
    single = store.plan(by_recipe[names[best]][0].recipe, [None])
    store.train(single, "Training the best recipe on all folds")
    baselines = {"mean": (list(members), unseen.mean(axis=1)), "best_single": (single, unseen[:, best])}
    approaches = {"evolved": evolved} | {
        name: _average(store, chosen, choose_cutoffs(labels, pooled(probabilities), rule), settings)
        for name, (chosen, probabilities) in baselines.items()
    }
    return Assembly(approaches, selection, names, [])


def unseen_predictions(
    store: MemberStore, recipes: Sequence[Sequence[Member]], use_validation: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Rows, and items x recipes x classes: out-of-fold predictions, then fold-averaged ones for validation."""
    cohort = store.cohort
    folds = [cohort.rows(str(member.left_out)) for member in recipes[0]]
    validation = [rows for rows in [cohort.rows(VALIDATION)] if use_validation and len(rows)]
    requests = [
        (m, rows) for members in recipes for m, fold in zip(members, folds, strict=True) for rows in (fold, *validation)
    ]
    answers = iter(store.predict(requests, "Predicting left-out folds"))
    leaves = []
    for members in recipes:
        out_of_fold, *averaged = zip(
            *([next(answers) for _ in range(1 + len(validation))] for _ in members), strict=True
        )
        leaves.append(np.concatenate([*out_of_fold, *(np.mean(each, axis=0) for each in averaged)]))
    return np.concatenate(folds + validation), np.stack(leaves, axis=1)


def _as_in_paper(store: MemberStore, by_recipe: Leaves, settings: FusionSettings) -> Assembly:
    cohort = store.cohort
    whole = [store.plan(members[0].recipe, [None])[0] for members in by_recipe.values()]
    store.train(whole, "Training on all folds")
    members = [member for folds in by_recipe.values() for member in folds] + whole
    leaves = {member.name: [member] for member in members}
    validation, training = cohort.rows(VALIDATION), cohort.rows(*cohort.folds)
    store.predict([(m, rows) for m in members for rows in (validation, training)], "Predicting folds and validation")
    predictions = np.stack(store.predict([(member, validation) for member in members], "Predicting"), axis=1)
    selection = _select(store, leaves, validation, predictions, settings)

    def from_tree(tree: Tree) -> Approach:
        return _approach(store, Fusion.of(tree, list(leaves), cohort.classes), leaves, settings)

    def roc_auc(approach: Approach, *parts: np.ndarray) -> float:
        return sum(score("roc_auc", cohort.labels(rows), approach.outcome(store, rows).probabilities) for rows in parts)

    rivals = {tree: from_tree(tree) for tree in selection.population}
    chosen = max(rivals, key=lambda tree: roc_auc(rivals[tree], training, validation))
    approaches = {
        "evolved": rivals[chosen],
        "mean": from_tree(node("mean", range(len(members)))),
        "best_single": max(map(from_tree, range(len(members))), key=lambda single: roc_auc(single, validation)),
    }
    reason = "The best mean ROC-AUC on training and validation rows, as in the ECG paper."
    return Assembly(approaches, replace(selection, tree=chosen, reason=reason), list(leaves), list(rivals.values()))


def _select(
    store: MemberStore, leaves: Leaves, rows: np.ndarray, predictions: np.ndarray, settings: FusionSettings
) -> Selection:
    cohort = store.cohort
    labels, groups = (
        np.repeat(values, cohort.item_counts(rows)) for values in (cohort.labels(rows), cohort.groups(rows))
    )
    costs = [
        len(members) * (_latency(store, members[0]) if settings.cost == "latency" else 1.0)
        for members in leaves.values()
    ]
    advance = store.runner.progress("Evolving the fusion tree")
    return select_tree(predictions, labels, groups, costs, settings, store.seed, advance)


def _latency(store: MemberStore, member: Member) -> float:
    """Milliseconds for one input on this machine, the trunk included."""
    cohort, device = store.cohort, choose_device(store.compute.own_device)
    network = for_inference(build_network(member.recipe, cohort.reader, len(cohort.classes))).to(device)
    items, timings = cohort.items.open(), []
    for _ in range(5):
        started = time.perf_counter()
        apply_in_batches(network, items, np.arange(1), device)
        timings.append(time.perf_counter() - started)
    return 1000 * min(timings)


def _average(
    store: MemberStore, members: list[Member], cutoffs: tuple[float, ...], settings: FusionSettings
) -> Approach:
    return _approach(
        store, Fusion(0, ("members",), store.cohort.classes, None, cutoffs), {"members": members}, settings
    )


def _approach(store: MemberStore, fusion: Fusion, leaves: Leaves, settings: FusionSettings) -> Approach:
    used = [(leaf, member) for leaf in fusion.leaves for member in leaves[leaf]]
    entries = tuple(
        MemberEntry(
            name=member.name,
            leaf=leaf,
            trunk=key_of(member.recipe.trunk or member.recipe.architecture),
            # A local file's path would mean nothing, or too much, on another machine.
            recipe=member.recipe.model_copy(update={"weights": "none"}),
        )
        for leaf, member in used
    )
    cohort = store.cohort
    blueprint = Blueprint(reader=cohort.reader, positive=cohort.positive, pooling=settings.pooling, members=entries)
    return Approach(blueprint, fusion, [member for _, member in used])
