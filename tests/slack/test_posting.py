"""What Slack is sent, and what its refusals become."""

import pytest
from aiohttp import web

from mailhold.approvals.chat.channel import Busy, ChatError, Disconnected, Gone, Post, Unfit
from mailhold.approvals.slack import blocks, conversation
from mailhold.message.model import File
from mailhold.spans import block, line, strong, units, value
from tests.support.slack import BOT_TOKEN
from tests.support.slack_rules import Refusal, render

HELLO = Post(line("Hello"))
FILE = File("<!channel> www.x.test.pdf", b"%PDF", "application/pdf")


def refusal(code, **more):
    return lambda: web.json_response({"ok": False, "error": code, **more})


@pytest.mark.parametrize("piece", ["&", "<", "😀", "://:", "www.", "&amp;", "a\n"])
async def test_the_fullest_post_fits_and_is_shown_as_it_is_also_after_an_edit(room, server, piece):
    text = piece * (room.limits.text_units // units(piece))
    post = Post((block(text),))
    await room.edit(await room.post(post), post)
    assert server.messages[0].shown.text.replace("\u2060", "") == f"{text}\n"


async def test_a_card_of_2990_characters_with_ampersands_loses_its_buttons_when_decided(home, chat):
    draft = await home.hold("&" * 20 + "x" * 2970)
    async with chat.running():
        await chat.press(await chat.card(draft, offering="Approve"), "Approve")
        assert not (await chat.card(draft, "Approved")).offers("Approve")


def test_a_notification_holds_only_our_own_words():
    text = line("✉️ ", strong("Draft"), " ", value("<!here> x.test"), " at https://a.test/b <@U1>")
    assert blocks.message(Post((*text, *line("More"))))["text"] == "✉️ Draft at U1"
    assert blocks.private_answer("<!here> secret")["text"] == "mailhold"


async def test_the_review_page_is_a_button_and_a_mails_address_never_is(room, server):
    text = (*line("Review page: https://hold.test/drafts/1."), *line(value("https://x.test/y")))
    await room.edit(await room.post(HELLO), Post(text))
    [button] = server.messages[0].shown.buttons.values()
    assert button["url"] == "https://hold.test/drafts/1"


async def test_an_upload_ends_only_when_the_file_is_on_show(room, server):
    server.scan_looks = 2
    await room.upload(FILE, line("A file"), "key")
    assert [message.file for message in server.messages] == [(FILE.name, FILE.content)]


async def test_a_slow_scan_fails_the_try_and_the_next_one_does_not_upload_again(
    room, server, monkeypatch
):
    monkeypatch.setattr(conversation, "_SHARING_LOOKS", 1)
    with pytest.raises(ChatError, match="does not show it"):
        await room.upload(FILE, line("A file"), "key")
    await room.upload(FILE, line("A file"), "key")
    assert (server.calls.count("files.getUploadURLExternal"), len(server.messages)) == (1, 1)


async def test_a_post_whose_answer_is_lost_is_not_repeated(room, server):
    with server.failing("chat.postMessage", server.cut), pytest.raises(ChatError, match="reached"):
        await room.post(HELLO)
    assert server.calls.count("chat.postMessage") == 1


@pytest.mark.parametrize(
    ("response", "kind", "saying"),
    [
        (refusal("token_revoked"), Disconnected, "approvals.slack.bot_token"),
        (refusal("not_in_channel"), ChatError, "/invite @mailhold"),
        (refusal("missing_scope", needed="chat:write"), ChatError, "scope chat:write"),
        (refusal("msg_blocks_too_long"), Unfit, "msg_blocks_too_long"),
        (refusal("edit_window_closed"), Gone, "no longer"),
        (refusal("internal_error"), ChatError, "internal_error"),
        (refusal(BOT_TOKEN), ChatError, "HTTP 200"),
        (lambda: web.Response(status=429, headers={"retry-after": "7"}), Busy, "7 s"),
        (lambda: web.Response(status=429), Busy, "30 s"),
        (lambda: web.Response(status=502, text=BOT_TOKEN), ChatError, "api_url"),
        (lambda: web.Response(text=BOT_TOKEN), ChatError, "api_url"),
        (lambda: web.json_response(text="{"), ChatError, "api_url"),
        (lambda: web.json_response({"ok": True}), ChatError, "api_url"),
    ],
)
async def test_each_refusal_has_its_kind_and_holds_no_token(room, server, response, kind, saying):
    with server.failing("chat.postMessage", response), pytest.raises(kind, match=saying) as caught:
        await room.post(HELLO)
    assert type(caught.value) is kind and BOT_TOKEN not in str(caught.value)


def test_the_stand_in_notices_what_slack_would_refuse_ping_or_preview():
    loud = render({"text": "<!here> @ann https://x.test"}, is_update=True)
    assert loud.pings == ["<!here>", "@ann"] and "https://x.test" in loud.links
    with pytest.raises(Refusal, match="msg_blocks_too_long"):
        render({"blocks": [blocks.rich_text((block("&" * 2401),))]})
