import shutil

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scans import write_scans

from foldwise import InputError
from foldwise.cohort import DataSettings
from foldwise.cohort.labels import find_classes
from foldwise.cohort.manifest import read_samples
from foldwise.cohort.tables import names_any, read_table, write_table
from foldwise.pipeline import check

CLEAN = "path,label,group\nscans/a.png,NA,007\nscans/b.png,normal,7\n"
SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n").replace("/", "\\"),
    "title": "Patient, 2024\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,\n\n"),
    "spaces": CLEAN.replace(",", " , "),
    "other names": CLEAN.replace("path,label,group", "FileName,Diagnosis,Patient ID"),
}


def read(path, /, **settings):
    return read_samples(path, DataSettings(**settings))[["path", "label", "group"]].to_numpy().tolist()


@pytest.mark.parametrize("form", SAVED)
def test_a_manifest_reads_the_same_however_it_is_saved(form, tmp_path):
    (tmp_path / "m.csv").write_bytes(SAVED[form].encode())
    assert read(tmp_path / "m.csv") == [["scans/a.png", "NA", "007"], ["scans/b.png", "normal", "7"]]


def test_one_patient_stays_one_however_the_name_is_encoded(tmp_path):
    (tmp_path / "m.csv").write_text("path,label,group\na,x,Zo\u00eb\nb,x,Zoe\u0308\nc,x,Zo\u00eb\0\n", encoding="utf-8")
    assert {group for *_, group in read(tmp_path / "m.csv")} == {"Zo\u00eb"}


def test_a_workbook_with_stated_column_names(tmp_path):
    pd.DataFrame({"scan": ["a.png"], "finding": ["NA"], "who": ["007"]}).to_excel(tmp_path / "m.xlsx", index=False)
    assert read(tmp_path / "m.xlsx", path="scan", label="finding", group="who") == [["a.png", "NA", "007"]]


@given(st.lists(st.text("=+-@'a1., \"", min_size=1).map(str.strip).filter(bool), min_size=1, max_size=5))
def test_written_text_is_no_formula_and_reads_back(tmp_path, cells):
    write_table(tmp_path / "t.csv", pd.DataFrame({"path": "x", "label": cells}))
    raw = pd.read_csv(tmp_path / "t.csv", dtype=str, keep_default_na=False)["label"]
    assert not raw.str.match(r"[=@]|[+-].*[a=]").any()
    assert list(read_table(tmp_path / "t.csv", names_any())["label"]) == cells


@pytest.mark.parametrize(
    ("labels", "positive"),
    [("0 1", "1"), ("yes no", "yes"), ("Normal abnormal", "abnormal"), ("benign tumour", "tumour")],
)
def test_a_plain_positive_class_is_found_and_comes_last(labels, positive):
    classes, found = find_classes(labels.split())
    assert found == (positive,) == classes[1:]


@pytest.mark.parametrize(
    ("labels", "message"),
    [("cat dog", "data.positive"), ("a", "only one class"), ("Normal normal x", "only in case")],
)
def test_unclear_classes_are_refused(labels, message):
    with pytest.raises(InputError, match=message):
        find_classes(labels.split())


def test_identical_pixels_join_their_groups_and_must_share_a_label(tmp_path):
    manifest = write_scans(tmp_path, 60).drop(columns="split")
    Image.open(tmp_path / manifest["path"][0]).save(tmp_path / "copy.bmp")
    manifest.loc[len(manifest)] = ["copy.bmp", "normal", "someone else", 0, 0]
    manifest.to_csv(tmp_path / "manifest.csv", index=False)
    assert check(tmp_path / "manifest.csv")["groups"] == 60
    manifest.loc[len(manifest) - 1, "label"] = "sick"
    manifest.to_csv(tmp_path / "manifest.csv", index=False)
    with pytest.raises(InputError, match=r"different labels: copy\.bmp"):
        check(tmp_path / "manifest.csv")


def test_class_folders_need_a_word_on_groups(tmp_path):
    for row in write_scans(tmp_path / "flat", 40).itertuples():
        (tmp_path / "sorted" / row.label).mkdir(parents=True, exist_ok=True)
        shutil.copy(tmp_path / "flat" / row.path, tmp_path / "sorted" / row.label)
    (tmp_path / "sorted" / "sick" / "Thumbs.db").write_bytes(b"x")
    with pytest.raises(InputError, match=r"data\.group=none"):
        check(tmp_path / "sorted")
    assert check(tmp_path / "sorted", settings={"data.group": "none"})["samples"] == 48


def test_the_real_ecgs(real_data):
    summary = check(real_data / "ecg" / "ptbxl.csv")
    assert (summary["samples"], summary["groups"], summary["parts"]["test"]["samples"]) == (1000, 923, 250)
    assert summary["positive"] == ("abnormal",)
    assert summary["input_shape"] == (200, 320, 3)
