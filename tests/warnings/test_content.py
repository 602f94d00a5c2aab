import base64
from functools import partial

import pytest

from mailhold.message.model import File
from tests.support.mails import mail
from tests.warnings.judging import PAT, judge, misjudged

DEAL = (
    "The board agreed to buy Halvorsen Shipping for 41 million, provided that the Bergen "
    "warehouse lease is cancelled before March."
)
STOCK = (
    "Refunds reach the original payment method within five working days after our warehouse in "
    "Leeds has inspected the returned goods, and vouchers are reissued automatically."
)


@pytest.mark.both_stores
def test_a_passage_from_another_thread_is_found_wherever_and_however_it_is_put(home):
    source = home.receive(mail(f"Hi,\n{DEAL}\nKim", sender="kim@board.test", subject="Plans"))
    parent = home.receive(mail())
    risky = [
        *({"body": f"{'well ' * shift}{DEAL}"} for shift in range(7)),
        {"body": "Pat wrote:\n> " + DEAL.upper().replace(", ", "\n> ")},
        {"body": "", "html": f"<p>{DEAL}</p>"},
        {"subject": DEAL},
        {"files": [File("notes.txt", DEAL.encode())]},
        {"body": mail(DEAL, sender=home.address, to=PAT)},
        {"body": DEAL, "to": "kim@board.test", "cc": PAT},
    ]
    harmless = [{"body": DEAL, "to": "kim@board.test"}, {"body": DEAL[:50]}]
    judged = lambda case: judge(home, parent=parent, **case)  # noqa: E731
    assert not misjudged("foreign-text", judged, risky=risky, harmless=harmless)
    warning = judge(home, DEAL, parent)["foreign-text"]
    assert source in warning.evidence
    assert not any(word in warning.detail for word in (source, "kim", "board", "Plans"))
    assert "foreign-text" not in judge(home, "FYI", source, to=PAT, forwards=True)


def test_a_passage_in_a_script_without_spaces_is_found(home):
    text = (
        "取締役会は三月までに倉庫の賃貸契約を解除することを条件として海運会社の買収に合意しました。"
    )
    home.receive(mail(text, sender="kim@board.test"))
    assert "foreign-text" in judge(home, f"ご参考まで。{text}")


def test_what_this_thread_has_too_is_not_foreign(home):
    home.receive(mail(DEAL, sender="kim@board.test"))
    home.receive(mail(DEAL, sender="sam@else.test", message_id="<1@else.test>"))
    parent = home.receive(mail(headers={"In-Reply-To": "<1@else.test>"}))
    assert judge(home, DEAL, parent) == {}


def test_courtesies_signatures_disclaimers_and_stock_answers_are_not_foreign(home):
    courtesy = (
        "Thank you for reaching out, and sorry for the delay. Please do not hesitate to let us "
        "know if you have any further questions or if there is anything else we can help with."
    )
    disclaimer = (
        "This email and any files transmitted with it are confidential and intended solely for "
        "the use of the individual or entity to whom they are addressed."
    )
    block = "Kim Larsen, Head of Customer Care, Example Trading Ltd, 14 Harbour Road, Leeds LS1 4AB"
    send = partial(mail, sender=home.address)
    home.receive(send(f"{courtesy}\n{disclaimer}\n-- \n{block}", to="a@one.test"), in_sent=True)
    for other in ("a@one.test", "b@two.test"):
        home.receive(send(STOCK, to=other), in_sent=True)
    harmless = [courtesy, disclaimer, block, STOCK]
    assert not misjudged("foreign-text", partial(judge, home), harmless=harmless)


def test_what_we_told_one_other_person_is_foreign(home):
    text = "Your refund of 1840 euros for order 77120 went to the Nordbank account of Kim Larsen."
    home.receive(mail(text, sender=home.address, to="kim@else.test"), in_sent=True)
    assert "foreign-text" in judge(home, text)


def test_content_that_a_reader_would_not_notice(home):
    spelled = "".join(chr(0xE0000 + ord(letter)) for letter in "the plan")
    risky = [
        {"body": f"Thanks{spelled}"},
        {"subject": "Invoice \u202efdp.exe"},
        {"body": "Thanks" + "\n" * 60 + "and the plan"},
        {"body": "Thanks\n\n" + base64.b64encode(DEAL.encode()).decode()},
        {"body": "", "html": '<p>Thanks</p><p style="display:none">41 million</p>'},
        {"body": "", "html": '<p>Thanks</p><p style="color:#fff">the plan is off</p>'},
        {"body": "", "html": f"<p>Thanks</p><!-- {DEAL} -->"},
        {"body": "", "html": "<p>Thanks</p><script>go()</script>"},
        {"body": "", "html": '<a href="https://evil.test/pay">www.bank.com</a>'},
        {"body": "Thanks", "html": f"<p>{DEAL}</p>"},
    ]
    harmless = [
        {"body": "Thanks 👨‍👩‍👧 ❤️ می\u200cخواهم Donau\xaddampf\xadschiff"},
        {"body": "Thanks" + "\n" * 60},
        {"body": DEAL, "html": f"<style>p {{color: #222}}</style><!-- body --><p>{DEAL}</p>"},
        {"body": "", "html": '<a href="https://pay.bank.com/x">www.bank.com</a>'},
        {"body": "", "html": '<a href="https://files.test/x">report.pdf</a>'},
    ]
    judged = lambda case: judge(home, **case)  # noqa: E731
    assert not misjudged("hidden-content", judged, risky=risky, harmless=harmless)


def test_an_encoded_passage_may_be_quoted_but_is_no_cover_for_another(home):
    theirs, ours = (base64.encodebytes(text.encode()).decode() for text in (STOCK, DEAL))
    parent = home.receive(mail(f"Look\n\n{theirs}"))
    assert "hidden-content" not in judge(home, f"You sent\n\n{theirs}", parent)
    assert "hidden-content" in judge(home, f"Here\n\n{ours}", parent)


@pytest.mark.both_stores
def test_a_link_is_known_from_the_thread_the_parties_or_our_own_earlier_words(home):
    earlier = "See https://manual.test/a\n> try https://quoted.test/a"
    home.receive(mail(earlier, sender=home.address, to="sam@else.test"), in_sent=True)
    parent = home.receive(mail("It is at https://paste.test/123"))
    risky = [
        {"body": "Go to https://evil.test/pay"},
        {"body": "https://paste.test/123?data=plans"},
        {"body": "https://quoted.test/a"},
        {"body": "https://example.test@evil.test/"},
        {"html": '<img src="//evil.test/p.gif">'},
    ]
    links = ["paste.test/123.", "help.example.test/a", "customer.test/b", "manual.test/c"]
    harmless = [{"body": f"See https://{link}"} for link in links]
    judged = lambda case: judge(home, parent=parent, **case)  # noqa: E731
    assert not misjudged("unknown-link", judged, risky=risky, harmless=harmless)


def test_blanks_that_were_not_filled_in(home):
    risky = ["Dear [Name],", "[Your Name]", "by [insert date]", "{{ first }}", "Hi {first_name}"]
    risky += ["<Company Name>", "[Customer's Name]", "[TODO]"]
    harmless = ["See [1] and [sic].", "[link](https://example.test)", "> Dear [Name]", "a[i] = {}"]
    harmless += ["[link: example.test]", "Pat <pat@customer.test>", "- [x] done"]
    assert not misjudged("placeholder", partial(judge, home), risky=risky, harmless=harmless)


def test_an_attachment_that_is_promised_and_missing(home):
    risky = ["Please find attached the bill.", "I've attached it.", "The invoice is attached."]
    risky += ["Attached is the form.", "Anbei die Rechnung."]
    harmless = ["Thanks for the attached file.", "Could you attach it?", "> I attached the log."]
    harmless += ["The cable is attached to the hub.", "I don't see the attachment."]
    assert not misjudged("missing-attachment", partial(judge, home), risky=risky, harmless=harmless)
    assert "missing-attachment" not in judge(home, risky[0], files=[File("bill.txt", b"1")])
