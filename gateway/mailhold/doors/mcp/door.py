"""The HTTP door as the tools call it. Each failure becomes a sentence for the model."""

import json
from dataclasses import dataclass
from typing import Any, TypeAlias

import httpx2

from mailhold.errors import MailholdError, NotFound

Json: TypeAlias = dict[str, Any]

_NEVER_ARRIVED = (
    httpx2.ConnectError,
    httpx2.ConnectTimeout,
    httpx2.PoolTimeout,
    httpx2.ProxyError,
)
_IN_DOUBT = (
    " The call may have taken effect. Before you write a mail again, look for it with list_drafts."
)
_CHECK_URL = "Check that --url is the address of doors.http, not of the review page."


@dataclass(frozen=True, slots=True)
class Door:
    http: httpx2.AsyncClient

    async def get(self, path: str, **query: Any) -> Json:
        given = {name: value for name, value in query.items() if value is not None}
        return self._json(await self._call("GET", path, params=given))

    async def download(self, path: str) -> bytes:
        return (await self._call("GET", path)).content

    async def post(self, path: str, body: Json) -> Json:
        headers = {"Content-Type": "application/json"}
        answer = await self._call("POST", path, content=json.dumps(body), headers=headers)
        return {} if answer.status_code == 204 else self._json(answer)

    async def _call(self, method: str, path: str, **options: Any) -> httpx2.Response:
        doubt = _IN_DOUBT if method == "POST" else ""
        try:
            answer = await self.http.request(method, f"/v1{path}", **options)
        except _NEVER_ARRIVED as error:
            raise MailholdError(
                f"Cannot reach mailhold at {self.http.base_url} ({_cause(error)}), so nothing was "
                "done. Start `mailhold run` with doors.http set, and check --url."
            ) from None
        except httpx2.RequestError as error:
            raise MailholdError(
                f"mailhold gave no answer ({_cause(error)}). Check that it is running.{doubt}"
            ) from None
        if answer.is_success:
            return answer
        detail = _detail(answer)
        if answer.is_server_error:
            cause = detail or f"mailhold failed with HTTP {answer.status_code}. See its log."
            raise MailholdError(cause + doubt)
        if detail is None:
            raise self._stranger(answer)
        if answer.status_code == 401:
            detail += " Then put it in MAILHOLD_TOKEN and restart this MCP server."
        raise (NotFound if answer.status_code == 404 else MailholdError)(detail)

    def _json(self, answer: httpx2.Response) -> Json:
        if (value := _object(answer)) is None:
            raise self._stranger(answer)
        return value

    def _stranger(self, answer: httpx2.Response) -> MailholdError:
        return MailholdError(
            f"{self.http.base_url} does not answer as mailhold's HTTP door does "
            f"(HTTP {answer.status_code}). {_CHECK_URL}"
        )


def problems(errors: list[Any]) -> str:
    """Pydantic's errors, without the values."""
    return " ".join(
        f"{'.'.join(map(str, error['loc']))[:100] or 'arguments'}: "
        f"{error['msg'].removeprefix('Value error, ')}."
        for error in errors[:10]
    )


def _object(answer: httpx2.Response) -> Json | None:
    try:
        value = answer.json()
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def _detail(answer: httpx2.Response) -> str | None:
    detail = (_object(answer) or {}).get("detail")
    if isinstance(detail, list):
        return problems(detail)
    return detail if isinstance(detail, str) else None


def _cause(error: Exception) -> str:
    return str(error) or type(error).__name__
