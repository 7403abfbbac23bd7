"""A methods paragraph from the settings that were used, and the topics of reporting guidelines that it covers."""

from foldwise.report.findings import Results, Rows
from foldwise.study import Study
from foldwise.training import Recipe

AUTHORS = "Left to the authors"
STOPPING = {
    "none": "for {} epochs",
    "inner": "for up to {} epochs, keeping the best on an inner split",
    "left_out": "for up to {} epochs, keeping the best on the left-out fold, which flatters out-of-fold scores",
}
FUSION = {
    "evolved": "A fusion tree over the recipes' fold-averaged probabilities was chosen, and calibrated, on {}.",
    "median": "The members were fused by their median, which was calibrated on {}.",
    "paper": "A fusion tree of members was evolved on the validation part, and chosen on it and the training rows.",
}


def methods_paragraph(study: Study | None, results: Results) -> str:
    sentences = [*_design(study, results)] if study else ["A saved ensemble was applied with its own threshold."]
    unit = "samples" if results["procedure"] == "paper" else "whole groups"
    resamples = study.evidence.resamples if study else results["resamples"]
    sentences.append(f"{results['interval_level']:.0%} intervals come from {resamples} bootstrap resamples of {unit}")
    sentences[-1] += (
        ", as percentiles."
        if results["procedure"] == "paper"
        else "; scores between 0 and 1 have score intervals of Wilson's kind, with the resamples' variance."
    )
    if study:
        sides = "one-sided" if results["procedure"] == "paper" else "two-sided, with Holm's correction"
        sentences.append(f"Models were compared with the best single model by a paired bootstrap, {sides}.")
    if results.get("explanations"):
        sentences.append("Cases were explained by LIME and Integrated Gradients, merged by second-moment scaling.")
    versions = results["versions"]
    sentences.append(
        f"The analysis used foldwise {versions['foldwise']} and PyTorch {versions['torch'].split('+')[0]}."
    )
    return " ".join(sentences)


def checklist_rows(results: Results, has_audit: bool) -> Rows:
    is_study = "members" in results

    def where(section: str, is_there: object = True) -> str:
        return section if is_there else AUTHORS

    both, tripod, claim = "TRIPOD+AI, CLAIM", "TRIPOD+AI", "CLAIM"
    return [
        ["Topic", "Asked by", "Answered in"],
        ["Flow of cases, and counts by class", both, "Cases (from the manifest onwards)"],
        ["How the data were divided, and at what level", both, where("Cases; Methods", is_study)],
        ["Preprocessing, model and training", both, where("Methods; study.yaml", is_study)],
        ["Class imbalance", tripod, where("Methods", is_study)],
        ["Choice of the final model, ensembling and threshold", both, where("Fusion tree; Methods", is_study)],
        ["Discrimination, with uncertainty", both, "Results"],
        ["Calibration", tripod, "Results"],
        ["Clinical utility", tripod, where("Results (decision curve)", "decision_curve" in results)],
        ["Results by subgroup, and fairness", tripod, where("Subgroups", results.get("subgroups"))],
        ["Differences between sites", tripod, where("Sites", "sites" in results)],
        ["Testing on external data", claim, where("Results", not is_study)],
        ["Explanations, and their validation", claim, where("Explanations; Audit", has_audit)],
        [
            "Analysis of failures",
            claim,
            "Results (confusion matrix)" + "; Explanations" * bool(results.get("explanations")),
        ],
        ["Software and versions", claim, "Methods; results.json"],
        ["Aims, intended use and users", both, AUTHORS],
        ["Data sources, dates, eligibility, and exclusions before the manifest", both, AUTHORS],
        ["Demographic and clinical description of the cohort", both, AUTHORS],
        ["The reference standard, and who applied it", both, AUTHORS],
        ["Why the sample size suffices; missing data", both, AUTHORS],
        ["Acquisition and de-identification", claim, AUTHORS],
        ["Ethics, registration, funding, sharing of data and code", both, AUTHORS],
        ["Limitations and implications", both, AUTHORS],
    ]


def _design(study: Study, results: Results) -> list[str]:
    data, split, is_dev = results["data"], study.split, results["scored_part"] != "test"
    first, second, _ = data["input_shape"]
    inputs = (
        f"Images were scaled to {second} x {first} pixels without distortion"
        + (", after fixed regions were blanked or cropped." if study.images.regions else ".")
        if data["kind"] == "images"
        else f"Recordings were resampled to 30 Hz, normalised, and cut into windows of {first} frames every "
        f"{study.poses.hop}; a recording's result pooled its windows ({study.fusion.pooling})."
    )
    test = (
        f"{split.outer_folds} outer folds, within each of which the rest went to"
        if split.outer_folds
        else "a test part,"
    )
    unit = "sample, as no groups were given," if (study.data.group or "").casefold() == "none" else "group"
    unseen = "out-of-fold" + " and validation" * (split.validation and not is_dev) + " predictions"
    trained = {member["recipe"]["name"] for member in results["members"]}
    sentences = [
        f"The cohort held {data['samples']} samples of {data['groups']} groups. Each {unit} went to one of {test} "
        f"{split.folds} folds{' and a validation part' * split.validation} (seed {study.seed}).",
        inputs,
        f"Each of {len(trained)} recipes gave one member for each left-out fold: "
        + "; ".join(_recipe(recipe, data["kind"]) for recipe in study.recipes if recipe.name in trained)
        + ".",
        FUSION[study.fusion.method].format(unseen),
    ]
    if results["candidates"]:
        sentences.insert(
            2, f"The recipes won a search ({study.search.strategy}) among {len(results['candidates'])} architectures."
        )
    if len(results["classes"]) > 2:
        sentences.append("Ranking metrics are means over one class against the rest.")
    if (threshold := results["fusion"]["threshold"] or results["fusion"].get("positive_threshold")) is not None:
        rule = {"fixed": 0.5} if study.fusion.method == "paper" else study.evidence.threshold.stated
        aim = ", ".join(f"a {name} of {value:g}" for name, value in rule.items()) or "Youden's index"
        how = "fixed beforehand" if "fixed" in rule else f"chosen for {aim} on {unseen}"
        sentences.append(f"The threshold, {threshold:.3f}, was {how}.")
    return sentences


def _recipe(recipe: Recipe, kind: str) -> str:
    named = recipe.architecture if isinstance(recipe.architecture, str) else "a graph network"
    is_timm = kind == "images" and not recipe.is_custom and not str(named).endswith("-cnn")
    parts = [
        *["pretrained"] * (is_timm and recipe.weights != "none"),
        *[f"its first {recipe.stages} stages"] * bool(recipe.stages),
        *[f"{recipe.freeze} stages frozen"] * bool(recipe.freeze),
        *["GEV head"] * (recipe.head == "gev"),
        f"{'AdamW' if recipe.optimizer == 'adamw' else 'SGD'} at {recipe.learning_rate:g}",
        STOPPING[recipe.stopping].format(recipe.epochs),
        *[f"early layers at {recipe.early_rate:g} of that rate"] * (recipe.early_rate < 1),
        *["class weights"] * recipe.class_weights,
        *[f"classes drawn up to {recipe.balance_to} times an epoch"] * bool(recipe.balance_to),
        *[f"positives drawn {recipe.positive_draws} times as often"] * (recipe.positive_draws > 1),
        *(name if value is True else f"{name} {value:g}" for name, value in recipe.augment if value),
    ]
    return f"{named} ({', '.join(parts)})"
