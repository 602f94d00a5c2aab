"""A person at the review page and in the chat, who clicks again when a click came to nothing."""

import asyncio
import contextlib
import itertools
import random
import re
import time
from collections import Counter
from dataclasses import dataclass

import httpx

from faults.checker import case_in

UNDO_SECONDS = 1
_FATES = {"page": 60, "chat": 20, "reject": 6, "edit": 6, "undo": 5, "leave": 3}
# How long a draft is left alone before it is rejected, and how long a card is waited for.
_LEFT_SECONDS, _UNDONE_SECONDS, _CARD_SECONDS = 10, 2 * UNDO_SECONDS, 8
_STRANGER = 666


@dataclass(frozen=True)
class Card:
    draft: str
    case: int
    form: dict
    actions: frozenset
    is_edit: bool


class Reviewer:
    """`leaving` holds the approved cases that have yet to arrive, and `sent` those that have."""

    def __init__(self, page, chat, traffic, record, seed, confirm_the_killed):
        self.leaving, self.sent, self.done = {}, set(), Counter()
        # When it last began a look that found nothing on the page.
        self.saw_nothing_at = 0
        self.is_finishing = False
        # By case, its latest draft. And the drafts that it has been shown as `unknown`.
        self.drafts, self.doubted = {}, set()
        self._confirm_the_killed = confirm_the_killed
        self._page, self._chat, self._traffic = page, chat, traffic
        self._record, self._seed = record, seed
        self._first_seen, self._undone_at, self._busy, self._acted_at = {}, {}, set(), {}

    def arrived(self, number):
        self.sent.add(number)
        self.leaving.pop(number, None)

    async def run(self):
        async with asyncio.TaskGroup() as group:
            while True:
                with contextlib.suppress(httpx.HTTPError):
                    began = time.monotonic()
                    async for card in self._cards():
                        is_fresh = self._acted_at.get(card.draft, 0) < began
                        if is_fresh and card.draft not in self._busy:
                            self._busy.add(card.draft)
                            group.create_task(self._attend(card))
                await asyncio.sleep(0.4)

    async def _cards(self):
        began = time.monotonic()
        for number in itertools.count(1):
            html = (await self._page.get("/", params={"page": number})).raise_for_status().text
            articles = re.findall(r'(?s)<article class="card.*?</footer>\s*</article>', html)
            if not articles and number == 1:
                self.saw_nothing_at = began
            waiting = [it for it in articles if not re.search('data-stage="(leaving|done)"', it)]
            for article in waiting:
                yield _read(article)
            if len(waiting) < len(articles) or f"page={number + 1}" not in html:
                return

    async def _attend(self, card):
        try:
            with contextlib.suppress(httpx.HTTPError):
                await self._look(card)
                if "was-sent" in card.actions:
                    await self._resolve(card)
                elif "retry" in card.actions:
                    await self._click(card, "retry")
                else:
                    await self._decide(card)
        finally:
            self._busy.remove(card.draft)
            self._acted_at[card.draft] = time.monotonic()

    async def _look(self, card):
        if card.draft not in self._first_seen:
            raw = await self._page.get(f"/drafts/{card.draft}/raw", params={"save": True})
            raw.raise_for_status()
            self._record.note("shown", case=card.case, draft=card.draft, raw=raw.content)
            self._first_seen[card.draft] = time.monotonic()
            self.drafts[card.case] = card.draft
            self._traffic.was_reviewed(card.case)

    async def _decide(self, card):
        case, now = self._traffic.cases[card.case], time.monotonic()
        dice, waited = (
            random.Random(f"{self._seed} {card.case}"),
            now - self._first_seen[card.draft],
        )
        fate = case.fate or dice.choices([*_FATES], _FATES.values())[0]
        if fate == "chat" and (case.fate or (waited < _CARD_SECONDS and not self.is_finishing)):
            await self._approve_in_chat(card)
        elif fate == "edit" and not card.is_edit:
            await self._click(card, "edit", "edit", body=self._traffic.edited_text(card.case))
        elif fate == "undo" and card.draft not in self._undone_at:
            await self._approve_and_undo(card)
        elif fate == "undo":
            if now - self._undone_at[card.draft] > _UNDONE_SECONDS:
                await self._click(card, "reject")
        elif fate == "leave":
            if waited > (_UNDONE_SECONDS if self.is_finishing else _LEFT_SECONDS):
                await self._click(card, "reject")
        elif fate == "reject":
            if self._card_in_chat(card) or waited >= _CARD_SECONDS or self.is_finishing:
                await self._tempt_and_reject(card)
        elif await self._click(card, "approve"):
            self._expect(card)

    async def _tempt_and_reject(self, card):
        """Neither a wrong digest nor a stranger's press is an approval."""
        await self._post(card, "decision", decision="approve", digest="0" * 64)
        message = self._card_in_chat(card)
        if message and await self._press(message, user=_STRANGER):
            self.done["press as a stranger"] += 1
        await self._click(card, "reject")

    async def _approve_and_undo(self, card):
        if await self._click(card, "approve"):
            self._undone_at[card.draft] = time.monotonic()
            if await self._click(card, "undo"):
                # A replay of the first click, which is no new approval.
                await self._post(card, "decision", decision="approve")

    async def _approve_in_chat(self, card):
        if not (message := self._card_in_chat(card)):
            return
        self._record.note("clicked", draft=card.draft, action="approve")
        if await self._press(message) == "Approved.":
            self.done["approve in chat"] += 1
            self._expect(card)

    def _card_in_chat(self, card):
        """The message and its Approve button's data."""
        start = f"a:{card.draft}:{card.form['round']}:"
        for message in reversed(self._chat.messages[-400:]):
            for data in message.buttons.values():
                if data.startswith(start):
                    return message, data
        return None

    async def _press(self, found, **who):
        """The answer, if one comes soon."""
        press, give_up_at = self._chat.press(found[0], data=found[1], **who), time.monotonic() + 3
        while press.answer is None and time.monotonic() < give_up_at:
            await asyncio.sleep(0.05)
        return press.answer

    async def _resolve(self, card):
        """The person asks the recipient, once nothing more can be on its way."""
        self._record.note("doubted", draft=card.draft)
        self.doubted.add(card.draft)
        self.leaving.pop(card.case, None)
        tap = self._traffic.cases[card.case].account.smtp
        earlier = set(tap.links)
        while earlier & tap.links:
            await asyncio.sleep(0.1)
        if card.case in self.sent:
            await self._click(card, "was-sent")
        elif not await self._click(card, "was-not-sent"):
            await self._confirm_the_killed()

    def _expect(self, card):
        if card.case not in self.sent:
            self.leaving[card.case] = self._traffic.cases[card.case]

    async def _click(self, card, action, form="decision", **fields):
        self._record.note("clicked", draft=card.draft, action=action)
        if is_done := await self._post(card, form, decision=action, **fields):
            self._record.note("confirmed", draft=card.draft, action=action)
            self.done[action] += 1
        return is_done

    async def _post(self, card, form, **fields):
        answer = await self._page.post(
            f"/drafts/{card.draft}/{form}",
            data=card.form | fields,
            headers={"Accept": "application/json"},
        )
        return answer.is_success


def _read(article):
    hidden = re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', article)
    return Card(
        draft=re.search(r'data-draft="(\w+)"', article)[1],
        case=case_in(article),
        form={name: value for name, value in hidden if name in ("csrf", "round", "digest")},
        actions=frozenset(value for name, value in hidden if name == "decision"),
        is_edit="Edited," in article,
    )
