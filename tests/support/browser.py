"""The review page under test: its listener, a logged-in HTTP client, and Chromium."""

import contextlib
import re
import shutil

import httpx
from playwright.async_api import async_playwright
from selectolax.lexbor import LexborHTMLParser

from mailhold import clock
from mailhold.approvals import web
from mailhold.approvals.playground import CustomerMail
from mailhold.approvals.web.links import login_url
from mailhold.errors import Refused
from tests.support.needs import missing

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@contextlib.asynccontextmanager
async def chromium(*flags):
    program = next(filter(None, map(shutil.which, _NAMES)), None)
    if program is None:
        missing("Chromium", "install it, as with `apt-get install chromium`")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program, args=[*_FLAGS, *flags])
        try:
            yield browser
        finally:
            await browser.close()


@contextlib.asynccontextmanager
async def visiting(browser, link, **options):
    """A page in a fresh profile, logged in by that link and showing the feed.

    Fails if any page of the profile asks another origin for anything, or its script breaks.
    """
    origin = link.partition("/login")[0]
    context = await browser.new_context(**{"viewport": {"width": 1280, "height": 900}, **options})
    context.set_default_timeout(15_000)
    requested, faults = [], []
    context.on("request", lambda request: requested.append(request.url))
    context.on("weberror", lambda fault: faults.append(fault.error))
    context.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    try:
        page = await context.new_page()
        await page.goto(link, wait_until="commit")
        if options.get("java_script_enabled") is False or link.startswith("https:"):
            await page.get_by_role("button", name="Log in").click()
        await page.wait_for_url(f"{origin}/")
        yield page
    finally:
        await context.close()
    assert [url for url in requested if not url.startswith(f"{origin}/")] == []
    assert faults == []


async def new_link(home):
    return login_url(home.settings, await home.reviewer.logins.link_token("owner"))


@contextlib.asynccontextmanager
async def page_of(browser, home, playground=None, **options):
    async with (
        web.serve(home.reviewer, lambda: True, playground),
        visiting(browser, await new_link(home), **options) as page,
    ):
        yield page


def stranger_to(home):
    return httpx.AsyncClient(base_url=home.url, trust_env=False, verify=False)


@contextlib.asynccontextmanager
async def client_of(home, playground=None):
    """A logged-in client. `csrf` is the token that its forms carry."""
    async with web.serve(home.reviewer, lambda: True, playground), stranger_to(home) as client:
        await client.post("/login", data={"token": await home.reviewer.logins.link_token("owner")})
        health = await client.get("/health")
        client.csrf = re.search(r'name="csrf" value="(\w+)"', health.text)[1]
        yield client


async def read(client, path, **query):
    answer = await client.get(path, params=query or None)
    assert answer.status_code == 200
    return LexborHTMLParser(answer.text)


def texts(within, selector):
    return [" ".join(node.text().split()) for node in within.css(selector)]


async def decide(client, draft, decision, headers=None, **changes):
    form = {"csrf": client.csrf, "round": draft.round, "digest": draft.digest, "decision": decision}
    return await client.post(f"/drafts/{draft.id}/decision", data=form | changes, headers=headers)


class Customer:
    """A playground that only keeps what is written to it."""

    customer = "pat@customer.test"
    mailbox = "support@example.test"
    agent_label = "The replies are canned."

    def __init__(self):
        self.mails, self.parents = [], []

    async def write_in(self, subject, text, in_reply_to=None):
        if not text.strip():
            raise Refused("Write something first.")
        self.parents.append(in_reply_to)
        self._add(False, self.customer, self.mailbox, subject, text)

    def receive(self, subject, text):
        self._add(True, self.mailbox, self.customer, subject, text)

    def conversation(self):
        return self.mails

    def _add(self, is_received, sender, to, subject, text):
        message_id = f"<{len(self.mails)}@customer.test>"
        self.mails.append(
            CustomerMail(is_received, clock.now(), sender, (to,), subject, text, (), message_id)
        )
