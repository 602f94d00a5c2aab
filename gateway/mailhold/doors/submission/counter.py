"""What the door says to one client's login, sender, recipients and mail."""

import structlog
from aiosmtpd.smtp import SMTP, Envelope, Session

from mailhold.agent import Agents, Rights
from mailhold.doors.submission import replies
from mailhold.errors import Forbidden, MailholdError, Refused, UnknownToken, discreetly
from mailhold.message.addresses import checked_address
from mailhold.message.freeze import address_key
from mailhold.outbound import limits

log = structlog.get_logger()


class Counter:
    """aiosmtpd's handler. The token is looked up again for each mail, so revoking it is felt."""

    def __init__(self, agents: Agents) -> None:
        self._agents = agents
        self._token = ""
        self._recipients: dict[str, str] = {}
        self._refused: Refused | None = None

    async def log_in(self, name: str, token: str) -> str | None:
        """The refusal, if there is one."""
        try:
            agent = await self._agents.with_token(token, counts=False)
        except UnknownToken:
            agent = None
        except MailholdError as error:
            return replies.reply("454 4.7.0", discreetly(error))
        if agent is None or agent.grant.name != name:
            log.warning("the SMTP door refused a login")
            return (
                "535 5.7.8 Log in with the agent's name as the user and its token as the "
                "password. `mailhold agents add NAME` makes them."
            )
        self._token = token
        return None

    async def handle_MAIL(
        self, server: SMTP, session: Session, envelope: Envelope, address: str, options: list[str]
    ) -> str:
        agent = await self._agents.with_token(self._token)
        agent.require(Rights.DRAFT)
        if agent.drafts.account_of(address) is None:
            ours = [each.address for account in agent.accounts for each in account.identities]
            raise Forbidden(f"The sender must be one of this token's addresses: {', '.join(ours)}.")
        envelope.mail_from = address
        self._recipients, self._refused = {}, None
        return "250 2.1.0 OK"

    async def handle_RCPT(
        self, server: SMTP, session: Session, envelope: Envelope, address: str, options: list[str]
    ) -> str:
        try:
            address = checked_address(address)
            if address_key(address) not in self._recipients:
                limits.check_recipients(len(self._recipients) + 1, self._agents.settings)
                self._recipients[address_key(address)] = address
                envelope.rcpt_tos.append(address)
        except Refused as error:
            self._refused = self._refused or error
            return replies.reply("550 5.1.0", str(error))
        return "250 2.1.5 OK"

    def check_envelope(self) -> None:
        """Many clients go on past a refused recipient, who would then be dropped unnoticed."""
        if self._refused:
            raise Refused(f"Nothing was stored, since a recipient was refused. {self._refused}")

    async def take(self, mime: bytes, size: int) -> str:
        """`size` is how much was sent, of which `mime` has only what is within the limit."""
        limits.check_size(size, self._agents.settings)
        agent = await self._agents.with_token(self._token, counts=False)
        return replies.about(await agent.drafts.submit(mime, list(self._recipients.values())))

    async def handle_exception(self, error: Exception) -> str:
        if isinstance(error, MailholdError):
            return replies.refusal(error)
        # Its text may quote the mail.
        log.error("the SMTP door failed on a command", error=type(error).__name__)
        return "451 4.3.0 mailhold failed on that. Try again."
