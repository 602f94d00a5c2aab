"""A logged-in person's request, and the form that came with it."""

import hmac
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import Depends, HTTPException
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from mailhold.approvals.web.site import Site, is_from_script
from mailhold.errors import Refused
from mailhold.reviewer import Person


class Visit:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.site: Site = request.app.state.site
        self.reviewer = self.site.reviewer
        self.person: Person = request.state.person
        self.session_token: str = request.state.session_token
        self.csrf = hmac.new(self.session_token.encode(), b"csrf", "sha256").hexdigest()
        self.form = FormData()

    def field(self, name: str) -> str:
        value = self.form.get(name, "")
        return value.replace("\r\n", "\n") if isinstance(value, str) else ""

    @property
    def round(self) -> int:
        """Never None, which would turn off the check for a replayed click."""
        try:
            return int(self.field("round"))
        except ValueError:
            raise Refused("That form names no round. Load the page again.") from None

    async def page(self, template: str, code: int = 200, **values: Any) -> Response:
        if "status" not in values:
            values["status"] = await self.reviewer.status()
        values["login_ends"] = await self.reviewer.logins.end_of(self.session_token)
        return await self.site.html(template, code, csrf=self.csrf, person=self.person, **values)

    def done(self, path: str, **facts: str) -> Response:
        """A plain form goes on to `path`. The script stays where it is."""
        return JSONResponse(facts) if is_from_script(self.request) else self.site.redirect(path)


async def _visit(request: Request) -> AsyncIterator[Visit]:
    """No route learns who is asking except through this, so none can skip the form's token."""
    visit = Visit(request)
    if request.method == "GET":
        yield visit
        return
    async with request.form(max_part_size=visit.site.settings.limits.max_outgoing_bytes) as form:
        visit.form = form
        if not hmac.compare_digest(
            visit.field("csrf").encode(errors="replace"), visit.csrf.encode()
        ):
            raise HTTPException(403, "That form is from another login. Load the page again.")
        yield visit


Visitor = Annotated[Visit, Depends(_visit)]
