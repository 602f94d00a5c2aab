"""How errors become answers: `{"detail": ...}`, with nothing of the request in it but names."""

import math
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from mailhold.errors import (
    Forbidden,
    MailholdError,
    NotFound,
    Refused,
    StoreError,
    TooLarge,
    TooMany,
    UnknownToken,
    discreetly,
)

_MOST_PROBLEMS = 10
_STATUSES: tuple[tuple[type[MailholdError], int], ...] = (
    (UnknownToken, 401),
    (Forbidden, 403),
    (NotFound, 404),
    (TooLarge, 413),
    (TooMany, 429),
    (Refused, 409),
    (StoreError, 503),
    (MailholdError, 502),
)


class Refusal(BaseModel):
    detail: str


class Problem(BaseModel):
    loc: list[str | int]
    msg: str
    type: str


class Invalid(BaseModel):
    detail: list[Problem] | str


REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": Invalid if status == 422 else Refusal, "description": description}
    for status, description in {
        400: "The body cannot be read.",
        401: "No token, or one that is not known.",
        403: "The token does not allow that.",
        404: "There is no such thing that this token may see.",
        409: "Turned down, and nothing changed. The detail says why.",
        413: "Too large.",
        422: "A field is missing, unknown or wrong.",
        429: "Too many requests, or too many drafts held. See Retry-After.",
        502: "The mail server failed.",
        503: "The store cannot be used just now. See Retry-After.",
    }.items()
}


async def refuse(request: Request, error: Exception) -> Response:
    answer = answer_to(error)
    # Starlette names only the methods of the first route that has the path.
    if answer.status_code == 405 and (route := request.scope.get("route")):
        paths = request.app.openapi()["paths"]
        if methods := paths.get(route.path):
            answer.headers["Allow"] = ", ".join(methods).upper()
    return answer


def answer_to(error: Exception) -> Response:
    match error:
        case RequestValidationError(body=bytes()):
            return _said(422, "Send the body as JSON, with `Content-Type: application/json`.")
        case RequestValidationError():
            problems = [_problem(each) for each in error.errors()[:_MOST_PROBLEMS]]
            return JSONResponse({"detail": problems}, 422)
        case HTTPException(status_code=404, detail="Not Found"):
            return _said(404, "There is no such route. /openapi.json lists them.")
        case HTTPException():
            return _said(error.status_code, error.detail, dict(error.headers or {}))
        case MailholdError():
            status = next(status for kind, status in _STATUSES if isinstance(error, kind))
            return _said(status, discreetly(error), _headers(error))
    return _said(400, "The request broke off.")


def _headers(error: MailholdError) -> dict[str, str]:
    if isinstance(error, TooMany | StoreError):
        return {"Retry-After": str(math.ceil(error.retry_after))}
    return {"WWW-Authenticate": "Bearer"} if isinstance(error, UnknownToken) else {}


def _problem(error: dict[str, Any]) -> dict[str, Any]:
    place = [step if isinstance(step, int) else _sendable(step)[:100] for step in error["loc"]]
    return {"loc": place, "msg": _sendable(error["msg"])[:500], "type": error["type"]}


def _said(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": _sendable(detail)}, status, headers)


def _sendable(text: str) -> str:
    return text.encode(errors="replace").decode()
