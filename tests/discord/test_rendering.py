"""Whatever a mail holds stays inside its code, whole, and within Discord's limits."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mailhold.approvals.chat.channel import Answer, Post
from mailhold.approvals.discord import rendering
from mailhold.approvals.discord.rendering import LIMITS
from mailhold.spans import Span, block, line, strong, value
from tests.support import discord_rules as rules

PIECES = ["`", "``", "```", "\n", " ", "\\", "**", "||", "\u202e", "\r", "é", "X", "<@1>", "py\n"]
MARKS = "a\u0300" * 151


def seen(*spans):
    rules.check_message(body := rendering.message(Post(spans)))
    assert [*rules.left_on(body)] == []
    return rules.drawn(rules.source_of(body))


def bare(text):
    return "".join(c for c in text if not c.isspace() and c not in "\u200b\u202e")


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([value, block]),
            st.lists(st.sampled_from(PIECES), max_size=6).map("".join),
            st.sampled_from(["", " ", "\n", "-"]),
        ),
        max_size=4,
    )
)
def test_mail_text_stays_whole_and_inside_its_code(parts):
    spans = [span for style, text, gap in parts for span in (style(text), Span(gap))]
    spans = [strong("Start"), *spans, strong("End"), *line(block("X"))]
    shown, live = seen(*spans)
    assert bare(shown) == bare("".join(span.text for span in spans))
    assert bare(live).replace("-", "") == "StartEnd"


@pytest.mark.parametrize("stripped", ["\u202e", "\u0300", "\r\x00"])
def test_characters_that_discord_strips_neither_make_a_fence_nor_empty_one(stripped):
    joined = block(f"{MARKS}`{stripped}`{stripped}` BAIT")
    _, live = seen(joined, Span("\n"), block(stripped), Span("\nOurs"), block("BAIT"))
    assert bare(live) == "Ours"


@pytest.mark.parametrize("filler", ["`", "😀", "`é", "discord.g"])
def test_the_fullest_post_fits_after_escaping(filler):
    each = LIMITS.text_units // LIMITS.styled_spans // (len(filler.encode("utf-16-le")) // 2)
    shown, _ = seen(*[value(filler * each)] * LIMITS.styled_spans)
    assert bare(shown) == filler * each * LIMITS.styled_spans


def test_an_invitation_is_shown_but_not_drawn():
    text = "https://discord.gg/abc DiscordApp.com/invite/abc"
    assert bare(seen(block(text))[0]) == bare(text)


def test_our_own_words_keep_their_punctuation_and_their_link():
    words, url = "By web:_a_*b* at ", "https://review.example/a_b_c/drafts/1"
    assert seen(Span(f"{words}{url}."))[0] == f"{words}{url}."
    assert f"<{url}>." in rendering.markdown((Span(f"{url}."),))


@pytest.mark.parametrize("text", ["See bait.example", "@everyone bait", "``` bait", "bait" * 2000])
def test_an_answer_that_could_be_live_is_set_in_code(text):
    rules.check_message(body := rendering.response(Answer(text), "")["data"])
    shown, live = rules.drawn(rules.source_of(body))
    assert "bait" in shown and "bait" not in live
