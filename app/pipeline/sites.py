"""How the sites' inputs differ, and what an ensemble of one site is worth at the others."""

from pathlib import Path

import numpy as np
import pandas as pd

from foldwise.cohort import TEST, Cohort
from foldwise.evaluation import Evidence, draw_sites, within
from foldwise.pipeline.fitting import Plan, with_parts
from foldwise.pipeline.tested import Tested, predict_part

COMBINED = "(all sites)"
MAX_DESCRIBED = 400
LUMA = np.array([0.299, 0.587, 0.114])


def describe_sites(plan: Plan, evidence: Evidence, dev: bool, folder: Path) -> Evidence:
    if "sites" not in evidence:
        return {}
    statistics = _statistics(plan.store.cohort)
    described: Evidence = {"site_statistics": statistics.groupby("site").median().to_dict("index")}
    if plan.study.evidence.site_matrix:
        sites = sorted(set(statistics["site"]))
        rows = {site: _from_site(plan, site, evidence["scored_part"], dev) for site in sites}
        described["site_matrix"] = rows | {COMBINED: evidence["sites"]}
    draw_sites(folder / "figures" / "sites.png", statistics, described.get("site_matrix"))
    return described


def _from_site(plan: Plan, site: str, part: str, dev: bool) -> Evidence | str:
    """Scores at each site, or the reason why there are none. Groups keep their parts, so none is on both sides."""
    study, cohort = plan.study, plan.store.cohort
    parts = cohort.samples["part"]
    store = with_parts(plan.store, parts.where((cohort.samples["site"] == site) | parts.isin([part, TEST])), site)
    for fold in cohort.folds:
        if lacking := set(cohort.classes) - set(store.cohort.samples["label"].iloc[store.cohort.rows(fold)]):
            return f"too few groups of '{min(lacking)}' for every fold"
    tested = Tested([predict_part(store, Plan.of(study, store).fit(dev)[0], part)], study.evidence, study.seed)
    return within(tested.scored, tested.samples["site"].astype("category"))


def _statistics(cohort: Cohort) -> pd.DataFrame:
    """Of each sample's first item, as the networks see it."""
    items, rows = cohort.items.open(), []
    for site, samples in cohort.samples.groupby("site"):
        for index in samples["first_item"].iloc[:: -(-len(samples) // MAX_DESCRIBED)]:
            item = items[index]
            if cohort.reader.kind == "images":
                pixels = item[::2, ::2] / 255
                grey = pixels @ LUMA
                found = {
                    "brightness": grey.mean(),
                    "contrast": grey.std(),
                    "colourfulness": np.ptp(pixels, axis=2).mean(),
                }
            else:
                speed = np.linalg.norm(np.diff(item, axis=0), axis=-1).mean()
                found = {"speed": speed, "width": np.ptp(item[..., 0]), "height": np.ptp(item[..., 1])}
            rows.append({"site": site} | {name: float(value) for name, value in found.items()})
    return pd.DataFrame(rows)
