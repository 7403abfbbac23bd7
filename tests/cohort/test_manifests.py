import os
import resource
import shutil

import numpy as np
import openpyxl
import pandas as pd
import pytest
from dicoms import write_dicom
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scans import cli, write_scans

from foldwise import InputError
from foldwise.cohort import DataSettings
from foldwise.cohort.labels import find_classes
from foldwise.cohort.manifest import read_samples
from foldwise.cohort.tables import names_any, read_table, write_table
from foldwise.pipeline import check
from foldwise.study.loading import parse_overrides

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


@given(
    st.lists(
        st.tuples(*[st.text("aZ07 ;,\"'[]é", min_size=1).map(str.strip).filter(bool)] * 2), min_size=1, max_size=6
    ),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "\ufeff", "Cohort of 2024\n\n"]),
    st.permutations(["Path", "LABEL", "patient_id"]),
)
def test_any_cells_read_back_in_any_dialect(tmp_path, cells, separator, ending, opening, order):
    rows = [[f"{number}.png", *pair] for number, pair in enumerate(cells)]
    text = pd.DataFrame(rows, columns=["Path", "LABEL", "patient_id"])[order].to_csv(
        sep=separator, index=False, lineterminator=ending
    )
    (tmp_path / "m.csv").write_bytes((opening + text).encode())
    assert read(tmp_path / "m.csv") == rows


def test_a_workbooks_ids_are_read_as_they_are_shown(tmp_path):
    sheet = (book := openpyxl.Workbook()).active
    for row in (["Our cohort"], [], ["file", "dx", "patient"], ["a.png", 1, 7], ["b.png", "[masked]", 7]):
        sheet.append(row)
    sheet["C4"].number_format = "000"
    book.save(tmp_path / "m.xlsx")
    assert read(tmp_path / "m.xlsx") == [["a.png", "1", "007"], ["b.png", "[masked]", "7"]]
    assert find_classes(["1", "[masked]"], parse_overrides(["data.positive=[masked]"])["data.positive"])[1] == (
        "[masked]",
    )


def test_ids_without_an_extension_are_found_in_folders_unless_ambiguous(tmp_path):
    for name in ("part_1/ISIC_1.jpg", "part_2/ISIC_2.JPG", "part_2/ISIC_2.json"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "m.csv").write_text("lesion_id,image_id,dx\nH1,ISIC_1,nv\nH2,ISIC_2,mel\n")
    assert [file.name for file in read_samples(tmp_path / "m.csv", DataSettings())["file"]] == [
        "ISIC_1.jpg",
        "ISIC_2.JPG",
    ]
    (tmp_path / "part_2" / "ISIC_1.png").touch()
    with pytest.raises(InputError, match="row 2: 'ISIC_1' may be"):
        read(tmp_path / "m.csv")


def test_an_empty_label_or_group_is_refused_with_its_row(tmp_path):
    manifest = write_scans(tmp_path, 30)
    manifest.loc[3, "label"], manifest.loc[5, "group"] = "", " "
    manifest.to_csv(tmp_path / "manifest.csv", index=False)
    with pytest.raises(InputError, match=r"(?s)row 5: the label is empty.*row 7: the group is empty"):
        check(tmp_path / "manifest.csv")


def test_dicom_headers_give_the_patients_of_mixed_sizes_among_stray_files(tmp_path):
    for number, row in enumerate(write_scans(tmp_path / "flat", 40).itertuples()):
        (folder := tmp_path / "sorted" / row.label).mkdir(parents=True, exist_ok=True)
        pixels = np.asarray(Image.open(tmp_path / "flat" / row.path).resize((48 + number, 32)))
        write_dicom(folder / f"IM{number}", pixels, "RGB", PatientID=row.group)
    for stray in (".DS_Store", "Thumbs.db", "._IM1"):
        (folder / stray).write_bytes(b"x")
    assert [check(tmp_path / "sorted")[key] for key in ("samples", "groups")] == [48, 40]


def test_input_beyond_a_limit_is_refused_within_a_gigabyte(tmp_path):
    (tmp_path / "rows.csv").write_text("path,label,group\n" + "a.png,x,1\n" * 5_000_000)
    (tmp_path / "cells.csv").write_text("path" + "," * 60_000_000)
    np.savez_compressed(tmp_path / "long.npz", xy=np.zeros((1_100_000, 2, 2), np.int8), joint_names=["a", "b"], fps=30)
    Image.new("1", (30_000, 30_000)).save(tmp_path / "wide.png")
    capped = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))}
    layout = "poses.layout={parents: {a: a, b: a}, root: a, trunk: b, height: [a, b]}"
    for name in ("rows.csv", "cells.csv", "long.npz", "wide.png"):
        refused = cli("check", tmp_path / name, "--set", layout, env=os.environ | {"OMP_NUM_THREADS": "1"}, **capped)
        assert refused.returncode == 2 and "the limit" in refused.stderr, refused.stderr
