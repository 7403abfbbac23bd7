import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scans import write_scans

import foldwise
from foldwise.mlflow.service import Service
from foldwise.pipeline import check

REGIONS = [{"site": "North", "blank": [0, 0, 1, 0.25]}, {"site": "south", "crop": [0, 0, 1, 0.75]}]
BANNER = {"north": np.s_[:8], "south": np.s_[24:], "west": np.s_[:0]}


def with_banners(folder, colour_of):
    """Each site prints the diagnosis in a place of its own."""
    manifest = write_scans(folder, 90)
    manifest["site"] = [list(BANNER)[int(group[-3:]) // 30] for group in manifest["group"]]
    for row in manifest.itertuples():
        pixels = np.array(Image.open(folder / row.path))
        pixels[BANNER[row.site]] = colour_of(row.label)
        Image.fromarray(pixels).save(folder / row.path)
    manifest.to_csv(folder / "manifest.csv", index=False)
    return manifest


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    """Two cohorts that differ only in what is hidden."""
    folders = [tmp_path_factory.mktemp(name) for name in ("telling", "blank")]
    manifest = with_banners(folders[0], lambda label: (255, 0, 0) if label == "sick" else (0, 0, 255))
    with_banners(folders[1], lambda label: 255)
    settings = {"images.regions": REGIONS, "explain.cases": 2, "training.epochs": 3}
    return (
        manifest,
        folders,
        [foldwise.run(folder / "tiny.yaml", folder / "out", settings=settings) for folder in folders],
    )


def test_what_is_hidden_reaches_no_weight_and_no_picture(twins):
    _, folders, results = twins
    for folder in folders:
        check(folder / "tiny.yaml", folder / "out", settings={"images.regions": REGIONS})

    def contents(result):
        files = [
            *result.folder.glob("explanations/*"),
            *result.folder.glob("ensemble/*/*"),
            *result.folder.glob("*.png"),
        ]
        return {path.name: path.read_bytes() for path in files}

    assert contents(results[0]) == contents(results[1])
    assert {"tiny-contact-sheet.png", "case1-right.merged.png"} <= set(contents(results[0]))


def test_the_saved_ensemble_hides_the_same_and_must_be_told_the_site(twins):
    manifest, (folder, _), (result, _) = twins
    model = foldwise.load(result.model_uri)
    expected = pd.read_csv(result.folder / "predictions.csv").merge(manifest[["path", "site"]])
    table = model.predict(folder / "manifest.csv").set_index("path").loc[expected["path"]]
    request = pd.DataFrame(
        {"file": [(folder / path).read_bytes() for path in expected["path"]], "site": expected["site"]}
    )
    for found in (table, Service(model).predict(request)):
        np.testing.assert_allclose(found["p_sick"], expected["p_sick"], atol=1e-5)
    file = folder / manifest.query("site == 'south'")["path"].iloc[0]
    values = model.explain(file, "ig", site="SOUTH").values
    assert values.shape == (32, 48) and values[:24].any() and not values[24:].any()
    for site, message in ((None, "Give the site"), ("suoth", "Did you mean 'south'")):
        with pytest.raises(foldwise.InputError, match=message):
            model.predict([file], site=site)
    extended = foldwise.load(result.folder, images={"regions": [REGIONS[1] | {"site": "east"}]})
    assert extended.predict([file], site="east").equals(model.predict([file], site="south"))


@pytest.mark.parametrize(
    ("region", "message"),
    [
        ({"site": "nort", "blank": [0, 0, 1, 0.1]}, "Did you mean 'north'"),
        ({"blank": [0, 0, 640, 40]}, "shares from 0 to 1"),
        ({"blank": [0, 0, 1, 1]}, "leave nothing"),
    ],
)
def test_mistakes_are_explained(region, message, twins):
    with pytest.raises(foldwise.InputError, match=message):
        check(twins[1][0] / "tiny.yaml", settings={"images.regions": [region]})
