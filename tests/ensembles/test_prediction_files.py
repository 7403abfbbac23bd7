import numpy as np
import pandas as pd
import pytest
import torch
from mlflow import MlflowClient
from scans import cli, python
from scipy.special import expit

from foldwise import InputError
from foldwise.ensembles.fusion.files import Layout, read_predictions

LABELS = np.arange(80) % 2
P = expit(2 * LABELS[:, None] - 1 + np.random.default_rng(0).normal(size=(80, 3))).round(4)


def table(names=("a", "b", "c")):
    known = {"id": range(80), "Patient": np.arange(80) // 2, "Label": np.array(["normal", "af"])[LABELS]}
    return pd.DataFrame(known | dict(zip(names, P.T, strict=True)))


def folder_of_models(folder):
    np.save(folder / "a.npy", P[:, 0])
    torch.save(torch.tensor(P[:, 1:2]), folder / "b.pt")
    np.save(folder / "c.npy", np.column_stack([1 - P[:, 2], P[:, 2]]))
    np.save(folder / "labels.npy", LABELS)
    return folder


def assert_reads(sources, **layout):
    read = read_predictions(sources, Layout(**layout))
    np.testing.assert_allclose(read.probabilities[..., 1], P, atol=1e-6)
    assert np.array_equal(read.labels, LABELS)
    return read


def test_tables_in_any_dialect_and_folders_read_alike(tmp_path):
    table().to_csv(tmp_path / "german.csv", sep=";", decimal=",")
    assert len(set(assert_reads([tmp_path / "german.csv"]).groups)) == 40
    assert assert_reads([folder_of_models(tmp_path)]).names == ["a", "b", "c"]


def test_columns_may_name_their_class(tmp_path):
    named = table(["a_af", "b:AF", "c_normal"]).assign(a_normal=1 - P[:, 0], c_normal=1 - P[:, 2])
    named.to_csv(tmp_path / "p.csv", index=False)
    assert assert_reads([tmp_path / "p.csv"]).names == ["a", "b", "c"]


def test_numbered_models_are_not_taken_for_numbered_classes(tmp_path):
    table(["model_0", "model_1", "model_2"]).assign(Label=LABELS).to_csv(tmp_path / "p.csv", index=False)
    assert len(assert_reads([tmp_path / "p.csv"]).names) == 3
    table(["model_0", "model_1", "x"]).assign(Label=LABELS).to_csv(tmp_path / "p.csv", index=False)
    assert_reads([tmp_path / "p.csv"], models=["model_0", "model_1", "x"])


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("a.npy", P[1:, 0], "79 rows"),
        ("a.npy", P[:, 0] * np.nan, "NaN"),
        ("a.npy", P[:, 0] * 8 - 4, "logits"),
        ("a.npy", np.array([print] * 80), "plain array"),
        ("labels.npy", LABELS * 0, "one class"),
        ("labels.npy", LABELS[2:], "78 labels"),
    ],
)
def test_a_bad_file_is_named(name, values, message, tmp_path):
    np.save(folder_of_models(tmp_path) / name, values)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_predictions([tmp_path], Layout())


def test_an_empty_cell_is_located(tmp_path):
    table().assign(b=np.where(np.arange(80) == 5, np.nan, P[:, 1])).to_csv(tmp_path / "p.csv", index=False)
    with pytest.raises(InputError, match=r"p\.csv, model 'b', row 7"):
        read_predictions([tmp_path / "p.csv"], Layout())


def test_evolve_needs_no_torch_and_its_tree_applies_to_new_rows(tmp_path):
    table().to_csv(tmp_path / "p.csv", index=False)
    evolved = python(
        "-X",
        "importtime",
        "-m",
        "foldwise",
        "evolve",
        "p.csv",
        "--budget",
        "2",
        "--out",
        "tree",
        cwd=tmp_path,
    )
    assert evolved.returncode == 0 and " torch\n" not in evolved.stderr
    store = MlflowClient(f"sqlite:///{tmp_path}/foldwise-runs/mlflow.db")
    (run,) = store.search_runs([store.get_experiment_by_name("fusion-trees").experiment_id])
    assert len(store.get_metric_history(run.info.run_id, "fusion.best_fitness")) == 40
    table().drop(columns="Label").iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)
    assert cli("evolve", "new.csv", "--tree", "tree/fusion.json", cwd=tmp_path).returncode == 0
    fused = pd.read_csv(tmp_path / "fused.csv")
    assert (fused["predicted"] == table()["Label"]).mean() > 0.85
    assert list(fused.columns) == ["id", "group", "predicted", "p_normal", "p_af"]
