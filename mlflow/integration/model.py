"""Log an ensemble as a model that loads where foldwise is not installed."""

import importlib
import shutil
import tempfile
import warnings
from importlib import metadata
from pathlib import Path

import mlflow

from foldwise.ensembles import Ensemble
from foldwise.mlflow.service import signature

# foldwise is not on PyPI, so the model carries its folders instead of naming it as a requirement.
CARRIED_PACKAGES = ("", ".cohort", ".evaluation", ".training", ".ensembles", ".explain", ".mlflow")
SERVING_REQUIREMENTS = (
    *("mlflow", "captum", "filelock", "matplotlib", "numba", "numpy", "pandas", "pillow", "pydantic", "pydicom"),
    *("pypdfium2", "safetensors", "scikit-image", "scikit-learn", "scipy", "timm", "torch", "torchvision"),
)


def log_ensemble(
    client: mlflow.MlflowClient, ensemble: Path, run_id: str, experiment_id: str, classes: list[str]
) -> str:
    """Return the logged model's ID."""
    model_id = client.create_logged_model(experiment_id, "ensemble", run_id).model_id
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        code, saved = Path(scratch) / "foldwise", Path(scratch) / "model"
        _gather_code(code)
        mlflow.pyfunc.save_model(
            saved,
            python_model=str(shutil.copy(Path(__file__).with_name("served.py"), scratch)),
            artifacts={"ensemble": str(ensemble)},
            code_paths=[str(code), *_own_modules(ensemble)],
            signature=signature(classes),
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


def _own_modules(ensemble: Path) -> set[str]:
    """A user's network travels with the model if it is one file. A package must be installed."""
    recipes = [member.recipe for member in Ensemble(ensemble, allow_import=True).blueprint.members]
    modules = [importlib.import_module(str(each.architecture).partition(":")[0]) for each in recipes if each.is_custom]
    return {str(module.__file__) for module in modules if module.__spec__ and not module.__spec__.parent}


def _forget_local_paths(path: Path, model_id: str, run_id: str) -> None:
    """MLflow notes where each part was copied from, and a study's path can name a person or a project."""
    model = mlflow.models.Model.load(path)
    model.model_id, model.run_id = model_id, run_id
    flavour = model.flavors["python_function"]
    flavour["artifacts"]["ensemble"]["uri"] = "ensemble"
    flavour["model_code_path"] = Path(flavour["model_code_path"]).name
    model.save(path)
