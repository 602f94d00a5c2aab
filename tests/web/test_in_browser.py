"""The page as a person uses it, in Chromium."""

import pytest
import pytest_asyncio
from playwright.async_api import expect

from mailhold.approvals import web
from mailhold.store import events
from tests.support.browser import Customer, chromium, new_link, page_of, visiting
from tests.support.cases import KEY, listen_for_changes, routine, write_again
from tests.support.mails import mail
from tests.support.rig import OWNER
from tests.support.waiting import eventually
from tests.web.test_archive import ATTACK

pytestmark = [pytest.mark.slow, pytest.mark.asyncio(loop_scope="module")]
expect.set_options(timeout=15_000)

COUNT_SUBMITS = "window.submits = 0; addEventListener('submit', () => { submits++ })"


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with chromium() as it:
        yield it


def card(page, draft):
    return page.locator(f"#d{draft.id}")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


async def ready(page, draft):
    await expect(button(card(page, draft), "Approve")).to_be_enabled()


async def test_a_draft_arrives_is_approved_undone_and_sent_once(browser, home, smtp):
    home.configure(approvals={"undo_seconds": 60})
    async with page_of(browser, home) as page:
        await expect(page.get_by_text("All clear")).to_be_visible()
        draft = await home.hold(reply_to=home.receive(mail("Where is my lamp?")))
        await expect(page.locator(".thread")).to_contain_text("Where is my lamp?")
        await expect(page).to_have_title("(1) Review · mailhold")
        await button(page, "Approve").click()
        await expect(page.locator(".countdown")).to_contain_text(" s")
        await page.keyboard.press("u")
        await ready(page, draft)
        home.configure(approvals={"undo_seconds": 0})
        await home.approve(draft)
        async with home.courier():
            await expect(card(page, draft).locator(".pill")).to_have_text("Sent")
        await expect(page.get_by_text("All clear")).to_be_visible()
    assert len(smtp.received) == 1


async def test_a_held_or_doubled_key_approves_one_draft(browser, home):
    first, second = await home.hold("One"), await home.hold("Two")
    async with page_of(browser, home) as page:
        await ready(page, first)
        await page.keyboard.down("a")
        await expect(button(page, "Undo")).to_be_enabled()
        await page.evaluate(COUNT_SUBMITS)
        await page.keyboard.up("a")
        await page.keyboard.press("a")
        await expect(page.locator("#toast")).to_contain_text("Press j")
        await page.evaluate("""for (const key of "jaa")
            document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}))""")
        await ready(page, second)
        await page.keyboard.press("Shift")
        await page.dispatch_event("body", "keydown", {"key": "a", "repeat": True})
        assert await page.evaluate("submits") == 0

        for _ in range(3):
            await page.keyboard.down("r")
        await page.keyboard.type("Too curt, ask Jake")
        await page.keyboard.press("Enter")
        await expect(card(page, second)).to_contain_class("folded")
        await expect(card(page, second).locator(".reject")).to_have_count(0)
        await page.keyboard.press("?")
        await expect(page.get_by_role("dialog", name="Keys")).to_be_visible()
    assert (await home.reviewer.draft(second.id)).reason == "Too curt, ask Jake"


async def test_a_double_click_does_not_approve_the_draft_that_moves_up(browser, home):
    first, second = await home.hold("One"), await home.hold("Two")
    async with page_of(browser, home) as page:
        await ready(page, second)
        await page.evaluate(COUNT_SUBMITS)
        await card(page, first).evaluate("""card => new MutationObserver((_, observer) => {
            if (!card.matches(".folded")) return;
            observer.disconnect();
            card.nextElementSibling.querySelector(".primary").click();
        }).observe(card, {attributeFilter: ["class"]})""")
        await button(card(page, first), "Approve").click()
        await expect(card(page, first)).to_contain_class("folded")
        await ready(page, second)
        await button(card(page, second), "Approve").hover()
        await page.mouse.down(click_count=2)
        await page.mouse.up(click_count=2)
        assert await page.evaluate("submits") == 1


async def test_live_updates_move_nothing_and_keep_what_is_typed(browser, home):
    drafts = [await home.hold(f"Number {n}") for n in range(3)]
    async with page_of(browser, home) as page:
        await card(page, drafts[0]).get_by_text("Reject").first.click()
        await page.keyboard.type("Half a reason")
        await card(page, drafts[1]).get_by_role("link", name="Edit").click()
        text = page.get_by_label("Text", exact=True)
        await text.fill("Half a sen")
        await expect(page.locator(".preview .added")).to_have_text("Half a sen")
        place = await text.bounding_box()

        await home.approve(drafts[0])
        await home.approve(drafts[1])
        await home.reviewer.pause(OWNER)
        await expect(card(page, await home.hold("Late"))).to_be_attached()
        await expect(page.get_by_text("Sending is paused.").nth(1)).to_be_attached()
        await page.keyboard.type("tence")
        await expect(text).to_have_value("Half a sentence")
        await expect(page.get_by_label("Reason").first).to_have_value("Half a reason")
        assert await text.bounding_box() == pytest.approx(place, abs=1)

        await button(page, "Save edit").click()
        await expect(page.locator(".editor .error")).to_contain_text("already approved")
        await expect(text).to_have_value("Half a sentence")


async def test_an_edit_takes_its_drafts_place(browser, home):
    first, _ = await home.hold("We ship on Monday."), await home.hold("Other")
    async with page_of(browser, home) as page:
        await page.keyboard.press("e")
        await page.get_by_label("Text", exact=True).fill("We ship on Friday.")
        await expect(button(card(page, first), "Approve")).to_be_hidden()
        file = {"name": "plan.txt", "mimeType": "text/plain", "buffer": b"plan"}
        await page.get_by_label("Attach").set_input_files(file)
        await expect(page.locator(".preview")).to_contain_text("Attachment: plan.txt")
        await page.keyboard.press("Control+Enter")
        await expect(card(page, first)).to_have_count(0)
        edited = page.locator(".card").first
        await expect(edited).to_be_focused()
        await expect(edited.locator(".diff")).to_contain_text("Friday")
        await expect(edited.locator(".files")).to_contain_text("plan.txt")


async def test_a_late_click_says_what_happened(browser, home):
    draft = await home.hold()
    async with page_of(browser, home) as page:
        await page.route("**/changes", lambda route: None)
        await page.reload()
        await home.approve(draft)
        async with home.courier():
            await home.reaches(draft, "sent")
        await button(page, "Approve").click()
        await expect(page.locator("#toast")).to_contain_text("was already sent")
        await expect(page.locator(".pill")).to_have_text("Sent")


async def test_more_tabs_than_connections_all_stay_live(browser, home):
    async with page_of(browser, home) as page:
        tabs = [page]
        for _ in range(6):
            tabs.append(await page.context.new_page())
            await tabs[-1].goto(f"{home.url}/health")
        await tabs.pop().close()
        await home.hold()
        for tab in tabs:
            await expect(tab.locator("#tab-review")).to_have_text("Review 1")


async def test_a_page_says_when_mailhold_is_away_and_catches_up(browser, home):
    first_run = web.serve(home.reviewer, lambda: True)
    await first_run.__aenter__()
    async with visiting(browser, await new_link(home)) as page:
        await first_run.__aexit__(None, None, None)
        await expect(page.locator("#offline")).to_be_visible()
        draft = await home.hold()
        async with web.serve(home.reviewer, lambda: True):
            await expect(card(page, draft)).to_be_visible()
            await expect(page.locator("#offline")).to_be_hidden()


async def test_no_draft_list_and_pause(browser, home):
    home.store.write_now(events.register, "agent")
    home.receive(mail("Back on Monday", subject="Away", headers={"Auto-Submitted": "auto-replied"}))
    async with page_of(browser, home) as page:
        await page.get_by_role("link", name="No draft").click()
        await expect(page.locator(".reason")).to_contain_text("automatic")
        await page.get_by_text("Away").click()
        await button(page, "Ask the agent").click()
        await expect(page.locator(".reason")).to_have_text("Waiting for the agent.")
        await expect(page.get_by_text("Back on Monday")).to_be_visible()
        await button(page, "Dismiss").click()
        await expect(page.get_by_text("Nothing was passed over")).to_be_visible()
        await button(page, "Pause sending").click()
        await expect(page.locator("#banners")).to_contain_text("paused by web:owner")
        await button(page, "Resume sending").click()
        await expect(page.locator("#banners")).to_be_empty()


async def test_from_the_slash_key_to_a_thread_and_a_release(browser, home):
    quoting = "The lamp is fine.\n\nOn Monday, Sam wrote:\n> Is it <img src='//x.test/a'>?"
    home.receive(mail(ATTACK, subject="Lamp", message_id="<1@x.test>"))
    home.receive(mail(quoting, headers={"In-Reply-To": "<1@x.test>"}))
    async with page_of(browser, home) as page:
        await page.keyboard.press("/")
        field = page.get_by_role("searchbox")
        await expect(field).to_be_focused()
        await page.keyboard.type("lamp fine")
        await page.keyboard.press("Enter")
        await expect(page.locator(".found")).to_have_text(["lamp", "fine"])
        await page.wait_for_load_state()
        await page.keyboard.press("/")
        await page.keyboard.type("and/or")
        await home.hold()
        await expect(page.locator("#tab-review")).to_have_text("Review 1")
        await page.keyboard.press("Escape")
        await expect(field).to_have_value("and/or")
        await page.keyboard.press("j")
        await page.keyboard.press("Enter")

        whole = page.locator(".whole .text")
        await expect(page.locator(".chosen .new")).to_have_text("The lamp is fine.")
        await expect(whole).to_be_hidden()
        await page.locator(".whole summary").click()
        await button(page, "Release to agents").click()
        await expect(page.locator(".notes")).to_contain_text("web:owner has released")
        await expect(whole).to_be_visible()
        await expect(page.locator(".chosen .new")).to_be_hidden()


async def test_the_demos_customer_writes_in_is_shown_the_draft_and_replies(browser, home):
    customer = Customer()
    async with page_of(browser, home, customer) as page:
        await expect(page.get_by_label("Demo")).to_contain_text(customer.agent_label)
        await button(page, "Send as the customer").click()
        await expect(page.locator(".bubble.written")).to_be_visible()
        await expect(card(page, await home.hold())).to_be_focused()
        customer.receive("Re: Lamp", "It is on its way.")
        arrived = page.locator(".bubble.received")
        await arrived.get_by_text("Reply", exact=True).click()
        await page.keyboard.type("Thanks")
        await button(arrived, "Send reply").click()
        await eventually(lambda: len(customer.mails) == 3)
    assert customer.parents == [None, customer.mails[1].message_id]
    assert (customer.mails[2].subject, customer.mails[2].text) == ("Re: Lamp", "Thanks")


async def test_it_works_on_a_phone_with_no_script(browser, home):
    wide = "W" * 300
    parent = home.receive(mail(f"<img src='{home.url}/x'>{wide}", subject=wide))
    draft = await home.hold(wide, reply_to=parent, bcc=[f"{'b' * 60}@customer.test"])
    phone = {"viewport": {"width": 360, "height": 740}, "java_script_enabled": False}
    async with page_of(browser, home, **phone) as page:
        for path in ("/search", f"/mail/{parent}", "/"):
            await page.goto(home.url + path)
            assert await page.evaluate("document.documentElement.scrollWidth") <= 360
            await expect(page.locator("#tab-health")).to_be_in_viewport(ratio=1)
        await page.get_by_role("link", name="Edit").click()
        assert await page.evaluate("document.documentElement.scrollWidth") <= 360
        await page.get_by_label("Text", exact=True).fill("Shorter")
        await button(page, "Save edit").click()
        await button(page, "Approve").click()
        await expect(button(page, "Undo")).to_be_visible()
    (edited,) = await home.reviewer.drafts(["approved"])
    assert (edited.supersedes, edited.body) == (draft.id, "Shorter")


async def test_no_run_of_keys_confirms_a_grave_draft_and_a_late_warning_stays_up(browser, home):
    draft = await routine(home, KEY)
    listen_for_changes(home)
    async with page_of(browser, home) as page:
        await page.route("**/changes", lambda route: None)
        await page.reload()
        for key in ("a", "a", "a", "Enter"):
            await page.keyboard.press(key)
        await expect(page.locator(".approve .error")).to_contain_text("type “secret”")
        await page.get_by_label("To approve it all the same").fill("secret")
        write_again(home, draft)
        await page.keyboard.press("Enter")
        await expect(page.locator(".refusal")).to_contain_text("Not approved.")
        await expect(page.locator(".warnings code", has_text="stale")).to_be_in_viewport()
        await expect(page.get_by_label("To approve it all the same")).to_have_value("")

        await page.keyboard.press("c")
        await page.keyboard.type("No key, please")
        await page.keyboard.press("Enter")
        await expect(page.locator(".pill.held")).to_have_text("Changes asked")
        await page.keyboard.press("a")
        await page.keyboard.type("secret")
        await page.keyboard.press("Enter")
        await expect(button(page, "Undo")).to_be_visible()


async def test_select_all_takes_only_what_was_seen_and_came_with_the_page(browser, home):
    first, second, edited = [await routine(home) for _ in range(3)]
    long = await routine(home, "A line.\n" * 200)
    async with page_of(browser, home, viewport={"width": 1280, "height": 1700}) as page:
        await expect(card(page, edited).get_by_label("Select")).to_be_enabled()
        await card(page, edited).get_by_label("Select").check()
        await card(page, edited).get_by_role("link", name="Edit").click()
        await expect(card(page, edited).locator(".pick input")).not_to_be_checked()
        late = await routine(home)
        await card(page, late).scroll_into_view_if_needed()
        await expect(card(page, late).get_by_label("Select")).to_be_enabled()
        await expect(card(page, long).get_by_label("Select")).to_be_disabled()

        await card(page, first).locator(".letter").click()
        await page.keyboard.press("x")
        await button(page, "Select all seen").click()
        await expect(button(page, "Approve 2 selected")).to_be_enabled()
        await page.route("**/?*have=*", lambda route: None, times=1)
        await home.reviewer.reject(second.id, OWNER)
        await button(page, "Approve 2 selected").click()
        await expect(page.get_by_role("dialog", name="Approved 1 of 2.")).to_contain_text(
            "Rejected"
        )
    assert [draft.id for draft in await home.reviewer.drafts(["approved"])] == [first.id]


async def test_confirming_and_approving_together_need_no_script(browser, home):
    grave, *others = await routine(home, KEY), await routine(home), await routine(home)
    phone = {"viewport": {"width": 360, "height": 740}, "java_script_enabled": False}
    async with page_of(browser, home, **phone) as page:
        for draft in others:
            await card(page, draft).get_by_label("Select").check()
        await button(page, "Approve the selected").click()
        await expect(page.get_by_role("heading", name="Approved 2 of 2.")).to_be_visible()
        await page.get_by_role("link", name="Back to Review").click()
        await page.get_by_text("Approve anyway").click()
        await page.get_by_label("To approve it all the same").fill("secret")
        await button(page, "Confirm and approve").click()
        await home.reaches(grave, "approved")


async def test_a_double_click_on_renew_is_sent_once(browser, home):
    async with page_of(browser, home) as page:
        await page.goto(f"{home.url}/health")
        # Listens after the page does, and keeps the browser from leaving.
        await page.evaluate("""window.letThrough = []; addEventListener("submit", (event) => {
            letThrough.push(!event.defaultPrevented); event.preventDefault() })""")
        await button(page, "Renew").dblclick()
        assert await page.evaluate("letThrough") == [True, False]
