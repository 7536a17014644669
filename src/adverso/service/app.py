"""The web application. Its pages are an application of their own, so that none can be added outside their guard."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from adverso.errors import AdversoError
from adverso.service.access.shield import Shield
from adverso.service.database.connection import DatabaseError
from adverso.service.machines import health
from adverso.service.machines.app import MachineMount, machine_app
from adverso.service.pages import accounts, api_docs, case, exports, log, monitor, queue, sign_in, summary
from adverso.service.pages.common import error_page
from adverso.service.pages.guard import Guard
from adverso.service.telemetry import NO_TELEMETRY
from adverso.service.workbench import Workbench

_ID = re.compile("[0-9]{1,9}")  # fits an INTEGER of either database


def create_app(workbench: Workbench) -> FastAPI:
    app = FastAPI(telemetry=NO_TELEMETRY, openapi_url=None, redirect_slashes=False, lifespan=_lifespan)
    app.state.workbench = workbench
    app.add_middleware(Shield, site=workbench.options)
    app.mount(
        "/static", StaticFiles(packages=[("adverso.service.pages", "static"), ("adverso.report", "templates/shared")])
    )
    app.include_router(health.router)
    machines, pages = machine_app(workbench), _pages(workbench)
    pages.state.openapi = machines.openapi
    app.router.routes.append(MachineMount(machines))
    app.mount("", pages)  # it takes every other path, so routes that are no pages go above
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    yield
    app.state.workbench.monitor.flush()  # after SIGTERM, the process ends without waiting for its threads


def _pages(workbench: Workbench) -> FastAPI:
    pages = FastAPI(
        telemetry=NO_TELEMETRY, openapi_url=None, redirect_slashes=False, dependencies=[Depends(_check_ids)]
    )
    pages.state.workbench = workbench
    pages.add_middleware(Guard, workbench=workbench)
    for module in (sign_in, accounts, api_docs, queue, case, summary, exports, log, monitor):
        pages.include_router(module.router)
    for kind in (AdversoError, HTTPException, RequestValidationError, Exception):
        pages.add_exception_handler(kind, _explain)
    return pages


async def _check_ids(request: Request) -> None:
    if any(name.endswith("id") and not _ID.fullmatch(str(value)) for name, value in request.path_params.items()):
        raise HTTPException(404)


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, DatabaseError):
        return error_page(request, 503, str(error))
    if isinstance(error, AdversoError):
        return error_page(request, 400, str(error))
    if isinstance(error, HTTPException):
        return error_page(request, error.status_code, error.detail)
    if isinstance(error, RequestValidationError):
        fields = ", ".join(sorted({str(problem["loc"][:2][-1]) for problem in error.errors()}))
        return error_page(request, 400, f"This is missing or can't be read: {fields}. Go back and correct it.")
    return error_page(request, 500, "The server failed. Its log says where; tell whoever runs it.")
