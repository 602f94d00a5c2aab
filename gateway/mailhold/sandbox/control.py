"""The tester's side of the sandbox, over HTTP. It has its own port and secret: no agent's door."""

import contextlib
import secrets
from collections.abc import AsyncIterator
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from mailhold.doors.http.refusals import answer_to
from mailhold.errors import MailholdError
from mailhold.listener import bind, serving_http
from mailhold.sandbox import letters, sink
from mailhold.sandbox.home import HOST
from mailhold.sandbox.stage import Stage

M = TypeVar("M", bound=BaseModel)

_NO_ROUTE = (
    "There is no such route. Below the control URL that `mailhold sandbox` printed are: "
    "POST /inbox, GET /drafts, POST /drafts/ID/approve, POST /drafts/ID/reject, GET /sink and "
    "POST /reset."
)


class _Rejection(BaseModel):
    model_config = ConfigDict(extra="forbid")

    reason: str | None = None


@contextlib.asynccontextmanager
async def serve(stage: Stage) -> AsyncIterator[str]:
    """Gives the control URL."""
    secret = secrets.token_hex(16)
    listener = bind("The sandbox's control", "control", HOST, 0)
    async with serving_http(_build_app(stage, f"/{secret}"), listener):
        yield f"http://{HOST}:{listener.getsockname()[1]}/{secret}"


def _build_app(stage: Stage, root: str) -> Starlette:
    async def inbox(request: Request) -> Response:
        # Not by Content-Type, which `curl -d` gets wrong.
        body = await _body(request)
        tidied = letters.as_on_the_wire(body)
        mail = _parsed(letters.Incoming, tidied) if tidied.startswith(b"{") else body
        return JSONResponse({"ref": await stage.deliver(mail)})

    async def drafts(_: Request) -> Response:
        return JSONResponse([draft.as_json() for draft in await stage.drafts()])

    async def approve(request: Request) -> Response:
        return JSONResponse(sink.as_json(await stage.approve(request.path_params["id"])))

    async def reject(request: Request) -> Response:
        reason = _parsed(_Rejection, await _body(request) or b"{}").reason
        return JSONResponse((await stage.reject(request.path_params["id"], reason)).as_json())

    async def sent(_: Request) -> Response:
        return JSONResponse([sink.as_json(mail) for mail in stage.sent()])

    async def reset(_: Request) -> Response:
        await stage.reset()
        return JSONResponse({"reset": True})

    app = Starlette(
        routes=[
            Route(f"{root}/inbox", inbox, methods=["POST"]),
            Route(f"{root}/drafts", drafts),
            Route(f"{root}/drafts/{{id}}/approve", approve, methods=["POST"]),
            Route(f"{root}/drafts/{{id}}/reject", reject, methods=["POST"]),
            Route(f"{root}/sink", sent),
            Route(f"{root}/reset", reset, methods=["POST"]),
        ]
    )
    for kind in (MailholdError, HTTPException, ClientDisconnect):
        app.add_exception_handler(kind, _refuse)
    return app


async def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException) and error.status_code in (404, 405):
        error = HTTPException(error.status_code, _NO_ROUTE, error.headers)
    return answer_to(error)


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > letters.MOST_BYTES:
            raise letters.too_large()
    return bytes(body)


def _parsed(shape: type[M], body: bytes) -> M:
    try:
        return shape.model_validate_json(body)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))[:100] or "The body"
        fields = ", ".join(field.alias or name for name, field in shape.model_fields.items())
        raise HTTPException(422, f"{place}: {first['msg']}. The fields are: {fields}.") from None
