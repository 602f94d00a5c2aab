"""How long a reviewer waits, in each channel, on a home that has drafts held."""

import asyncio
import time

import httpx

from benchmarks.figures import cpu_seconds, show, timed
from tests.cli.conftest import Terminal
from tests.support.telegram import Telegram
from tests.support.waiting import until


def page(home):
    service = home.start()
    with httpx.Client(base_url=home.url, trust_env=False) as client:
        client.post("/login", data={"token": asyncio.run(home.reviewer.logins.link_token("owner"))})

        def load(number):
            assert "data-draft" in client.get("/", params={"page": number}).text

        show("the page, first 20 cards", timed(lambda: load(1), 20))
        show("the page, last 20 cards", timed(lambda: load(10**6), 20))
    service.terminate()
    service.wait()


def terminal(home):
    show("status, for comparison", timed(lambda: home.cli("status"), 3))
    show("drafts list", timed(lambda: home.cli("drafts", "list"), 3))
    show("drafts list --json", timed(lambda: home.cli("drafts", "list", "--json"), 3))
    review = Terminal(["--home", home.path, "drafts", "review"], {})

    def next_card():
        review.type("s")
        review.expect("quit >")

    try:
        show("drafts review, first card", timed(lambda: review.expect("quit >"), 1))
        show("drafts review, next card", timed(next_card, 20))
    finally:
        review.close()


def telegram(home):
    [oldest] = asyncio.run(home.reviewer.drafts(["held"], limit=1))
    with Telegram() as chat:
        home.configure(approvals={"telegram": chat.settings()})
        service = home.start()
        first = timed(lambda: until(lambda: chat.card(oldest.id), timeout=120), 1)
        show("Telegram, ready to first card", first)
        press = chat.press(chat.card(oldest.id), "Reject")
        show("Telegram, a button's answer", timed(lambda: until(lambda: press.answer), 1))
        cpu = cpu_seconds(service.pid)
        time.sleep(10)
        share = (cpu_seconds(service.pid) - cpu) / 10
        print(f"  {'Telegram, posting the backlog':<34} {share:.0%} of a core")
        service.terminate()
        service.wait()


def measure(home):
    page(home)
    terminal(home)
    telegram(home)
    show("drafts reject --all", timed(lambda: home.cli("drafts", "reject", "--all"), 1))
