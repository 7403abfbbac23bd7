import re
from pathlib import Path

import pytest
import yaml

from foldwise.cohort import Settings
from foldwise.cohort.poses.layouts import stated_layout
from foldwise.study import Study, load_study
from foldwise.training import Recipe

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def keys(settings, prefix=""):
    for name, field in settings.model_fields.items():
        is_section = isinstance(field.default, Settings)
        yield from keys(type(field.default), f"{prefix}{name}.") if is_section else [prefix + name]


def test_every_setting_is_documented():
    page = (ROOT / "docs" / "study-file.md").read_text()
    assert [key for key in (*keys(Study), *keys(Recipe)) if f"`{key}`" not in page] == ["preset", "recipes"]


def test_the_examples_work(tmp_path):
    (tmp_path / "manifest.csv").write_text(blocks("data.md", "csv")[0])
    (tmp_path / "study.yaml").write_text(blocks("study-file.md", "yaml")[0])
    assert [recipe.epochs for recipe in load_study(tmp_path / "study.yaml").recipes] == [12, 12]
    assert len(stated_layout(yaml.safe_load(blocks("data.md", "yaml")[0])["poses"]["layout"]).joints) == 5
    exec(blocks("fusion.md", "python")[0], names := {})
    assert names["probabilities"].shape == (400, 2)


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
