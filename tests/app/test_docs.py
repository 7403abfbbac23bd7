import json
import re
import shutil
from pathlib import Path

import jsonschema
import pytest
import typer
import yaml

from foldwise.cli import app
from foldwise.cohort import Settings
from foldwise.cohort.poses.layouts import stated_layout
from foldwise.study import Study, load_study
from foldwise.study.schema import study_schema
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
    assert len(stated_layout(yaml.safe_load(blocks("data.md", "yaml")[1])["poses"]["layout"]).joints) == 5
    exec(blocks("fusion.md", "python")[0], names := {})
    assert names["probabilities"].shape == (400, 2)


def test_every_study_file_in_the_docs_loads_and_fits_the_current_schema(tmp_path):
    schema = json.loads((ROOT / "docs" / "study.schema.json").read_text())
    assert schema == study_schema()
    (tmp_path / "manifest.csv").write_text(blocks("data.md", "csv")[0])
    texts = [text for page in ROOT.glob("docs/*.md") for text in blocks(page.name, "yaml")]
    for text in texts:
        (tmp_path / "study.yaml").write_text(text)
        assert load_study(tmp_path / "study.yaml", overrides={"data.manifest": tmp_path / "manifest.csv"}).recipes
    for text in texts + [path.read_text() for path in (*ROOT.glob("examples/*"), *ROOT.glob("app/**/*.yaml"))]:
        # Editors follow YAML 1.2, in which 1e-3 is a number.
        jsonschema.validate(yaml.safe_load(re.sub(r"(\d)e-", r"\1.0e-", text)), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"training": {"epoch": 3}}, schema)


def test_the_python_page_runs(scans, workspace):
    (workspace / "study.yaml").write_text(
        (scans / "tiny.yaml").read_text().replace("manifest.csv", "data/manifest.csv")
    )
    (workspace / "new").mkdir()
    shutil.copy(next((scans / "scans").iterdir()), workspace / "new" / "0001.png")
    for block in blocks("python.md", "python"):
        exec(block, {})
    assert (workspace / "explanations" / "0001.merged.png").exists() and (workspace / "my-study" / "audit").exists()


def test_every_command_and_option_in_the_docs_exists():
    commands = typer.main.get_command(app).commands
    text = "\n".join(page.read_text() for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")))
    uses = re.findall(
        r"(?:^|`)foldwise ([a-z]+)\b([^`#\n]*)",
        "".join(re.findall(r"```sh.*?```|`foldwise [^`]*`", text, re.DOTALL)),
        re.MULTILINE,
    )
    assert {name for name, _ in uses} == set(commands)
    for name, rest in uses:
        assert set(re.findall(r"--[a-z-]+", rest)) <= {option for each in commands[name].params for option in each.opts}


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
