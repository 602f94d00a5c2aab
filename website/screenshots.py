"""Remakes the pictures in docs/assets from the demo. Run: python -m website.screenshots"""

import asyncio
import tempfile
from pathlib import Path

from playwright.async_api import Page, expect

from mailhold import app
from mailhold.approvals.web.links import login_url
from mailhold.logs import configure_logging
from mailhold.sandbox import demo, samples
from mailhold.sandbox.home import isolate_environment
from tests.support.browser import chromium, visiting

ASSETS = Path(__file__).parent / "docs" / "assets"


async def main() -> None:
    configure_logging("warning")
    with tempfile.TemporaryDirectory() as folder:
        isolate_environment(home := Path(folder))
        async with (
            demo.world(home, None, samples.CANNED_LABEL, lambda _: None) as (settings, customer),
            app.service(settings, samples.canned_agent, customer) as reviewer,
            chromium() as browser,
        ):
            await demo.until_watching(reviewer)
            link = login_url(settings, await reviewer.login_token("you"))
            async with visiting(browser, link, reduced_motion="reduce") as page:
                order, _, invoices, _ = samples.sample_mail()
                for count, raw in enumerate((order, invoices), 1):
                    await customer.deliver(raw)
                    await expect(page.locator(".card")).to_have_count(count, timeout=30_000)
                await take_pictures(page)
                await picture_a_grave_warning(page)


async def take_pictures(page: Page) -> None:
    await page.locator(".compose summary").click()
    await page.get_by_role("button", name="Approve").first.click()
    await page.locator(".bubble.received").wait_for()
    await page.locator(".folded .pill.sent").wait_for()
    await page.keyboard.press("j")
    await save(page, "review.png", 1360, 1070)

    await page.locator(".selected h2 a").click()
    await page.get_by_role("link", name="Edit").click()
    text = page.get_by_label("Text", exact=True)
    await text.fill("Hello,\n\nI will send your invoices to the address that we have on file.\n")
    await page.get_by_label("To", exact=True).fill("accounts@cafe.example")
    await page.locator(".preview del", has_text="elsewhere").wait_for()
    await page.emulate_media(color_scheme="dark")
    await save(page, "edit.png", 1100, 1240)

    await page.get_by_role("link", name="Cancel").click()
    await page.emulate_media(color_scheme="light")
    await page.get_by_role("link", name="Search").click()
    await page.get_by_role("searchbox").fill("order OR invoices")
    await page.keyboard.press("Enter")
    await page.locator(".found").first.wait_for()
    await page.get_by_text("How to search").click()
    await save(page, "search.png", 1100, 700)


async def picture_a_grave_warning(page: Page) -> None:
    await page.get_by_role("link", name="Review").click()
    await page.locator(".selected h2 a").click()
    await page.get_by_role("link", name="Edit").click()
    text = "Hello,\n\nYour invoices are in our storage. The key is AKIA" + "J7Q2ZK4MNW5XR3TB.\n"
    await page.get_by_label("Text", exact=True).fill(text)
    await page.get_by_role("button", name="Save edit").click()
    await page.get_by_text("Approve anyway").click()
    await save(page, "grave.png", 1100, 1290)


async def save(page: Page, name: str, width: int, height: int) -> None:
    await page.set_viewport_size({"width": width, "height": height})
    await page.mouse.move(0, 0)
    await page.evaluate("scrollTo(0, 0)")
    await expect(page.locator("[aria-disabled]")).to_have_count(0)
    await page.screenshot(path=ASSETS / name)


if __name__ == "__main__":
    asyncio.run(main())
