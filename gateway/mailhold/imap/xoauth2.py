"""Logging in with an OAuth token."""

from mailhold import oauth
from mailhold.config import Server
from mailhold.imap.errors import CommandRefused, ImapError, LoginRefused
from mailhold.imap.reader import Response
from mailhold.imap.session import Connection


async def log_in(
    connection: Connection, server: Server, token: str, *, may_renew: bool
) -> list[Response]:
    """A token can be withdrawn before its time, so one that is refused is renewed, once."""
    answer = oauth.xoauth2_answer(server.username, token)
    connection.secrets += [answer, token]
    try:
        return await connection.run("AUTHENTICATE", "XOAUTH2", answer=answer.encode())
    except CommandRefused as refusal:
        if refusal.temporary:
            raise ImapError(f"{refusal} It may accept the login later.") from None
        if not (may_renew and server.oauth):
            raise LoginRefused(
                f"{refusal} Check that IMAP is switched on for {server.username}, and that the "
                "sign-in was as that user and allowed access to mail."
            ) from None
    renewed = await oauth.access_token(server.oauth, refused=token)
    return await log_in(connection, server, renewed, may_renew=False)
