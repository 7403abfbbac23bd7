"""MLflow's scoring server round an ensemble's data alone, with a limit on requests and a route for raw files."""

import asyncio
import os
import socket
from collections.abc import Awaitable, Callable

import pandas as pd
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse
from mlflow import MlflowException
from mlflow.models import Model
from mlflow.pyfunc import PyFuncModel, scoring_server

from foldwise.cohort import InputError
from foldwise.ensembles import Ensemble
from foldwise.mlflow.service import MAX_REQUEST_BYTES, Service, signature
from foldwise.mlflow.settings import LOOPBACK


def serve(ensemble: Ensemble, host: str, port: int, on_ready: Callable[[], None]) -> None:
    app = _application(Service(ensemble))
    if host in (LOOPBACK, "localhost"):
        # Otherwise a web page could reach it, under a name of its own that it points at this machine.
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK, "localhost"])
    try:
        listener = socket.create_server((host, port))
    except OSError as error:
        raise InputError(
            f"Can't listen on {host}:{port}: {error.strerror}. Choose another --port or --host."
        ) from error
    on_ready()
    # An access log would hold the names of patients' files.
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])


def _application(service: Service) -> FastAPI:
    # MLflow gives up after a minute, and an explanation on a CPU can take longer.
    os.environ.setdefault("MLFLOW_SCORING_SERVER_REQUEST_TIMEOUT", "1800")
    app = scoring_server.init(PyFuncModel(Model(signature=signature(service.ensemble.classes)), service))

    @app.middleware("http")
    async def limit_size(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        if "transfer-encoding" in request.headers:
            return JSONResponse({"message": "Send a Content-Length."}, 411)
        if int(request.headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
            return JSONResponse({"message": f"A request may hold {MAX_REQUEST_BYTES // 10**6} MB. Send several."}, 413)
        if request.url.path == "/invocations" and "content-type" not in request.headers:
            return JSONResponse({"message": "Send Content-Type: application/json."}, 415)
        return await proceed(request)

    @app.post("/predict")
    async def predict_file(
        request: Request, name: str = "The file", site: str = "", explain: str = "", seed: int = 0
    ) -> Response:
        one = pd.DataFrame({"file": [await request.body()], "name": name, "site": site})
        try:
            table = await asyncio.to_thread(service.predict, one, {"explain": explain, "seed": seed})
        except MlflowException as error:
            return JSONResponse({"message": error.message}, 400)
        return JSONResponse(table.to_dict("records")[0])

    return app
