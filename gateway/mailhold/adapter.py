"""EmailAdapter: the agent's side of a mailbox, with a guard on every way out."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import structlog

from mailhold import holding
from mailhold.agent.handler import Answerer, Handler, current_delivery
from mailhold.config import Settings, load_settings
from mailhold.errors import MailholdError, Refused, SettingsError, discreetly
from mailhold.inbound.mailroom import Mailroom
from mailhold.logs import default_logging
from mailhold.message.compose import Letter
from mailhold.outbound import limits
from mailhold.outbound.draft import Draft
from mailhold.outbound.gate import Gate
from mailhold.outbound.live import LiveSender
from mailhold.outbound.proposal import Proposal
from mailhold.outbound.states import State
from mailhold.store import Store
from mailhold.store.agents import DEFAULT_AGENT, NAME, NAME_RULE

log = structlog.get_logger()

Recipients = str | Sequence[str]
Metadata = Mapping[str, Any] | None

_LETTER_KEYS = ("subject", "cc", "bcc", "html", "reply_all", "quote")


@dataclass(frozen=True, slots=True)
class SendResult:
    """`success` means that the mail was sent or is safely held; `state` says which."""

    success: bool
    # Set only once the mail has really been sent.
    message_id: str | None = None
    draft_id: str | None = None
    error: str | None = None
    state: str | None = None


class EmailAdapter:
    def __init__(self, home: str | Path | None = None, *, agent: str = DEFAULT_AGENT) -> None:
        """Read the settings and open the store. No network. ValueError if they are wrong."""
        default_logging()
        if not NAME.fullmatch(agent):
            raise SettingsError(NAME_RULE)
        settings = load_settings(home)
        holding.require_account(settings)
        store = holding.open_store(settings)
        holding.declare(settings, store)
        self._wire(settings, store, agent, LiveSender(settings, store, stands_in=True))

    @classmethod
    def _for_service(cls, settings: Settings, store: Store, agent: str = DEFAULT_AGENT) -> Self:
        adapter = cls.__new__(cls)
        adapter._wire(settings, store, agent, LiveSender(settings, store, stands_in=False))
        return adapter

    def _wire(self, settings: Settings, store: Store, agent: str, live: LiveSender) -> None:
        self._settings = settings
        self._store = store
        self._switch_is_on = settings.switch is True
        self._agent = agent
        self._gate = Gate(settings, store)
        self._live = live
        self._mailroom = Mailroom(settings, store)

    def set_message_handler(self, handler: Handler) -> None:
        """Have `handler` called for each admitted mail. Text that it returns is the reply.

        One with a parameter `feedback` is also told of requests for changes and rejections.
        """
        answerer = Answerer(handler, self._propose, self._settings, self._store)
        self._mailroom.set_consumer(self._agent, answerer)

    async def connect(self) -> bool:
        """Start watching. False if an account could not be reached; it is tried until it can."""
        if not self._switch_is_on:
            self._live.start()
        await self._mailroom.start()
        return await self._mailroom.first_contact()

    async def disconnect(self) -> None:
        await self._mailroom.stop()
        await self._live.stop()

    async def send(
        self, to: Recipients, body: str, reply_to: str | None = None, metadata: Metadata = None
    ) -> SendResult:
        return await self._write(to, body, reply_to, metadata)

    async def send_image(
        self,
        to: Recipients,
        image_url: str,
        caption: str | None = None,
        reply_to: str | None = None,
        metadata: Metadata = None,
    ) -> SendResult:
        """Send a link to an image. The image is never fetched."""
        if not (isinstance(image_url, str) and isinstance(caption, str | None)):
            return SendResult(False, error="image_url and caption must be text.")
        return await self._write(to, _paragraphs(caption, image_url), reply_to, metadata)

    async def send_document(
        self,
        to: Recipients,
        file_path: str | Path,
        caption: str | None = None,
        file_name: str | None = None,
        reply_to: str | None = None,
        metadata: Metadata = None,
    ) -> SendResult:
        return await self._write(to, caption or "", reply_to, metadata, [(file_path, file_name)])

    async def send_multiple_images(
        self,
        to: Recipients,
        images: Sequence[tuple[str | Path, str | None]],
        metadata: Metadata = None,
        *,
        reply_to: str | None = None,
    ) -> SendResult:
        """Send one mail for all the images: files are attached, web addresses become links."""
        if not (isinstance(images, Sequence) and all(map(_is_image, images))):
            return SendResult(False, error="images must be (path or URL, description) pairs.")
        lines: list[str | None] = []
        files: list[tuple[str | Path, str | None]] = []
        for source, description in images:
            if str(source).lower().startswith(("http://", "https://")):
                lines.append(f"{description}: {source}" if description else str(source))
            else:
                lines.append(description)
                files.append((source, None))
        return await self._write(to, _paragraphs(*lines), reply_to, metadata, files)

    async def submit(
        self,
        mime: bytes,
        reply_to: str | None = None,
        *,
        recipients: Sequence[str] | None = None,
        account: str | None = None,
        idempotency_key: str | None = None,
    ) -> SendResult:
        """Send a ready-made MIME message. `recipients` is its envelope, if not its headers."""
        proposal = Proposal(self._agent, mime, account, reply_to, recipients, idempotency_key)
        return await self._submit(proposal)

    async def _write(
        self,
        to: Recipients,
        body: str,
        reply_to: str | None,
        metadata: Metadata,
        attach: Sequence[tuple[str | Path, str | None]] = (),
    ) -> SendResult:
        if not isinstance(metadata, Mapping | None):
            return SendResult(False, error="metadata must be a dict, such as {'subject': 'Hi'}.")
        given = {key: value for key, value in (metadata or {}).items() if value is not None}
        try:
            files = await asyncio.to_thread(limits.read_files, attach, self._settings)
        except Refused as error:
            return SendResult(success=False, error=str(error))
        options = {key: given[key] for key in _LETTER_KEYS if key in given}
        letter = Letter(to=to or (), body=body, files=files, **options)
        account, key = given.get("account"), given.get("idempotency_key")
        return await self._submit(Proposal(self._agent, letter, account, reply_to, None, key))

    async def _submit(self, proposal: Proposal) -> SendResult:
        try:
            draft = await self._propose(replace(proposal, during=current_delivery.get()))
        except MailholdError as error:
            return SendResult(success=False, error=discreetly(error))
        return _result(draft, held=self._switch_is_on)

    async def _propose(self, proposal: Proposal) -> Draft:
        """The guard. Every public method, and every handler's reply, comes through here."""
        if self._switch_is_on:
            return await self._gate.hold(proposal)
        return await self._send_live(proposal)

    async def _send_live(self, proposal: Proposal) -> Draft:
        self._backstop("_send_live")
        return await self._live.outcome_of(await self._gate.approve_as_live(proposal))

    async def _send_email(
        self, to: Recipients, body: str, reply_to: str | None = None
    ) -> SendResult:
        self._backstop("_send_email")
        return await self._write(to, body, reply_to, None)

    async def _send_email_with_attachment(
        self, to: Recipients, body: str, path: str | Path, file_name: str | None = None
    ) -> SendResult:
        self._backstop("_send_email_with_attachment")
        return await self._write(to, body, None, None, [(path, file_name)])

    def _backstop(self, method: str) -> None:
        if self._switch_is_on:
            log.error("a send got past the guard and was stopped", method=method)
            raise RuntimeError(
                f"{method} was called while EMAIL_SUPPRESS_OUTBOUND is on. Nothing was sent or "
                "stored. Use a public send method, which holds the mail for approval."
            )


def _is_image(entry: object) -> bool:
    match entry:
        case (_, str() | None):
            return True
    return False


def _paragraphs(*parts: str | None) -> str:
    return "\n\n".join(part for part in parts if part)


def _result(draft: Draft, *, held: bool) -> SendResult:
    known = SendResult(True, draft_id=draft.id, state=draft.state.value)
    if draft.state is State.SENT:
        return replace(known, message_id=draft.message_id)
    if held or draft.state is State.HELD:
        return known
    situation = {
        State.APPROVED: "The mail is not sent yet. It is queued, so do not write it again.",
        State.SENDING: "The mail is on its way, so do not write it again.",
        State.UNKNOWN: "The mail may have been sent. A person must check; do not write it again.",
    }.get(draft.state, f"The mail was not sent: its draft is {draft.state}.")
    return replace(known, success=False, error=" ".join(filter(None, [situation, draft.error])))
