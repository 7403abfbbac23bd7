"""Log an ensemble as a model that loads where foldwise is not installed."""

import importlib
import shutil
import tempfile
import warnings
from importlib import metadata
from pathlib import Path

import mlflow
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema

# foldwise is not on PyPI, so the model carries its folders instead of naming it as a requirement.
CARRIED_PACKAGES = ("", ".cohort", ".evaluation", ".training", ".ensembles", ".explain", ".mlflow")
SERVING_REQUIREMENTS = [
    "mlflow",
    "loky",
    "numba",
    "numpy",
    "pandas",
    "pillow",
    "pydantic",
    "safetensors",
    "scipy",
    "timm",
    "torch",
    "torchvision",
]


def log_ensemble(
    client: mlflow.MlflowClient, ensemble: Path, run_id: str, experiment_id: str, classes: list[str]
) -> str:
    """Return the logged model's ID."""
    outputs = [ColSpec("string", "predicted"), *(ColSpec("float", f"p_{name}") for name in classes)]
    model_id = client.create_logged_model(experiment_id, "ensemble", run_id).model_id
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        code, saved = Path(scratch) / "foldwise", Path(scratch) / "model"
        _gather_code(code)
        mlflow.pyfunc.save_model(
            saved,
            python_model=str(shutil.copy(Path(__file__).with_name("served.py"), scratch)),
            artifacts={"ensemble": str(ensemble)},
            code_paths=[str(code)],
            signature=ModelSignature(Schema([ColSpec("binary", "file")]), Schema(outputs)),  # type: ignore[arg-type]
            pip_requirements=[f"{name}=={metadata.version(name).split('+')[0]}" for name in SERVING_REQUIREMENTS],
        )
        _forget_local_paths(saved / "MLmodel", model_id, run_id)
        client.log_model_artifacts(model_id, str(saved))
    client.finalize_logged_model(model_id, "READY")
    return model_id


def _gather_code(folder: Path) -> None:
    for name in CARRIED_PACKAGES:
        source = Path(str(importlib.import_module(f"foldwise{name}").__file__)).parent
        shutil.copytree(source, folder / name[1:], ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)


def _forget_local_paths(path: Path, model_id: str, run_id: str) -> None:
    """MLflow notes where each part was copied from, and a study's path can name a person or a project."""
    model = mlflow.models.Model.load(path)
    model.model_id, model.run_id = model_id, run_id
    flavour = model.flavors["python_function"]
    flavour["artifacts"]["ensemble"]["uri"] = "ensemble"
    flavour["model_code_path"] = Path(flavour["model_code_path"]).name
    model.save(path)
