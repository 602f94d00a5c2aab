import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mailhold.message.model import Mailbox, Message
from mailhold.message.parse import parse_message
from mailhold.message.quotes import new_text
from tests.support.outside_mail import outside_mail

NEW, OLD = "Thursday suits me.", "Which day suits you?"
PAT = "Pat Doe <pat@x.test>"
GMAIL = f"On Tue, Mar 4, 2025 at 10:00 AM {PAT} wrote:"
OUTLOOK = f"From: {PAT}\nSent: Tuesday, March 4, 2025 10:00 AM\nTo: Ann\nSubject: Plan"


def new(text, subject="Re: Plan", in_reply_to=("<1@x.test>",), **fields):
    return new_text(Message(text=text, subject=subject, in_reply_to=in_reply_to, **fields))


# These say enough to stand before a quote that is not marked.
CERTAIN = [
    GMAIL,
    "On Tue, Mar 4, 2025 at 10:00\u202fAM Pat Doe <\npat@x.test> wrote:",
    "On Tue, Mar 4, 2025 at 10:00 AM Pat Doe <pat@x.test\n> wrote:",
    f"On Tue, Mar 4, 2025 at 10:00 AM {PAT}\nwrote:",
    "On Tue, Mar 4, 2025 at 10:00 AM Example Inc. Support\n<pat@x.test> wrote:",
    f"On Tuesday, March 4, 2025 at 10:00:00 AM EST, {PAT} wrote:",
    f"On Tuesday, March 4th, 2025 at 10:00 AM, {PAT} wrote:",
    f"--- On Tue, 3/4/25, {PAT} wrote:",
    f"---- On Tue, 04 Mar 2025 10:00:00 +0100 {PAT} wrote ---",
    "On 3/4/25 10:00, Pat Doe wrote:",
    "On Tue, Mar 4, 2025 at 10:00 AM Plans! Support <pat@x.test> wrote:",
    f"On March 4, 2025 10:00:00 AM GMT+01:00, {PAT} wrote:",
    'On 3/4/25, 10:00 AM, "Doe, Pat" <pat@x.test <mailto:pat@x.test>> wrote:',
    f"2025-03-04 10:00 GMT+01:00 {PAT}:",
    f"Am Di., 4. März 2025 um 10:00 Uhr schrieb {PAT}:",
    "Am 04.03.25 um 10:00 schrieb Pat Doe:",
    f"{PAT} schrieb am Di., 4. März 2025,\n10:00:",
    f"{PAT} hat am 04.03.2025 10:00 CET geschrieben:",
    f"Le mar. 4 mars 2025 à 10:00, {PAT} a\nécrit\xa0:",
    "El mar, 4 mar 2025 a las 10:00, Pat Doe (<pat@x.test>)\nescribió:",
    f"Em ter., 4 de mar. de 2025 às 10:00, {PAT}\nescreveu:",
    f"{PAT} escreveu (terça, 4/03/2025 à(s) 10:00):",
    f"Il giorno mar 4 mar 2025 alle ore 10:00 {PAT} ha\nscritto:",
    f"Op 4 mrt 2025 om 10:00 heeft {PAT} het volgende geschreven:",
    f"Den tis 4 mars 2025 kl 10:00 skrev {PAT}:",
    f"tir. 4. mar. 2025 kl. 10:00 skrev {PAT}:",
    "ti 4.3.2025 klo 10.00 Pat Doe (pat@x.test) kirjoitti:",
    f"wt., 4 mar 2025 o 10:00 {PAT} napisał(a):",
    f"Wiadomość napisana przez {PAT} w dniu 04.03.2025, o godz. 10:00:",
    f"út 4. 3. 2025 v 10:00 odesílatel {PAT} napsal:",
    f"{PAT} ezt írta (időpont: 2025. márc. 4., K, 10:00):",
    f"{PAT}, 4 Mar 2025 Sal, 10:00 tarihinde şunu yazdı:",
    f"Missatge de {PAT} del dia dt., 4 de març 2025 a les 10:00:",
    f"вт, 4 мар. 2025 г. в 10:00, {PAT}:",
    "04.03.2025 10:00, Pat Doe пишет:",
    f"Στις Τρί 4 Μαρ 2025 στις 10:00 π.μ., ο/η {PAT} έγραψε:",
    "\u202bבתאריך יום ג׳, 4 במרץ 2025 ב-10:00 מאת Pat <\u202apat@x.test\u202c\u200f>:\u202c",
    f"في الثلاثاء، 4 مارس 2025 في 10:00 ص تمت كتابة ما يلي بواسطة {PAT}:",
    f"Vào Th 3, 4 thg 3, 2025 vào lúc 10:00 {PAT} đã viết:",
    f"Pada Sel, 4 Mar 2025 pukul 10.00 {PAT} menulis:",
    f"{PAT} 于2025年3月4日周二 10:00写道：",
    '在 2025-03-04 10:00:00，"Pat" <pat@x.test> 写道：',
    f"2025年3月4日(火) 10:00 {PAT}:",
    f"2025/03/04 10:00、{PAT}のメール:",
    f"2025년 3월 4일 (화) 오전 10:00, {PAT}님이 작성:",
    OUTLOOK,
    f"{'_' * 32}\n{OUTLOOK}",
    f"-----Original Message-----\n{OUTLOOK}",
    f"*From:* {PAT}\n*Sent:* Tuesday, March 4, 2025\n*To:* Ann\n*Subject:* Plan",
    f"From: {PAT}\nDate: Tuesday, 4 March 2025 at 10:00\nTo: Ann\nSubject: Plan",
    "From: Pat Doe\nSent: 04 March 2025 10:00\nTo: Ann; Bo; Chen;\nDara; Eli;\nGus\nSubject: Plan",
    "De : Pat Doe\nEnvoyé : mardi 4 mars 2025 10:00\nÀ : Ann\nObjet : Plan",
    f"Gesendet: Dienstag, 04. März 2025 um 10:00 Uhr\nVon: {PAT}\nAn: Ann\nBetreff: Plan",
    f"发件人: {PAT}\n发送时间: 2025年3月4日 10:00\n收件人: Ann\n主题: Plan",
    f"보낸 사람: {PAT}\n보낸 날짜: 2025년 3월 4일\n받는 사람: Ann\n제목: Plan",
    f"Saatja: {PAT}\nSaadetud: 4. märts 2025 10:00\nAdressaat: Ann\nTeema: Plan",
    "From: Pat Doe/Example\nTo: Ann/Example\nDate: 03/04/2025 10:00 AM\nSubject: Plan",
    f"From: {PAT}\nSent: 4 March 2025 10:00",
    f"Original Message\n{OUTLOOK}",
    f"-----Izvorna poruka-----\nŠalje: {PAT}\nPoslano: 4. ožujka 2025.\nPredmet: Plan",
    "Pat Doe/Sales/Example\n03/04/2025 10:00 AM\n\nTo\nAnn/Example\ncc\n\nSubject",
    "##- Please type your reply above this line -##",
]
BEFORE_MARKS = [
    "Pat Doe wrote:",
    f"{PAT} writes:",
    f"Quoting {PAT}:",
    f"2025/3/4 {PAT}",
    f"* {PAT} [2025-03-04 10:00]:",
    "Pat Doe wrote on 3/4/25:",
    "4 Mar 2025, 10:00 by pat@x.test:",
    f"Ar 4 Mawrth 2025 am 10:00, {PAT} a ysgrifennodd:",
]
NEVER_BEFORE_MARKS = [
    f"-------- Original message --------\nFrom: {PAT} Date: 3/4/25 To: Ann Subject: Plan",
    f">>> {PAT} 3/4/2025 10:00 AM >>>",
]
FLATTENED = [
    f"-------- Original message --------From: {PAT} Date: 3/4/25 To: Ann Subject: Plan",
    f"-------- Original Message -------- {GMAIL}",
    OUTLOOK.replace("\n", " "),
    GMAIL,
]


@pytest.mark.parametrize("attribution", FLATTENED)
def test_a_quote_on_the_line_of_its_attribution_goes_only_below_an_answer(attribution):
    assert new(f"{NEW}\n\n{attribution} {OLD}") == NEW
    assert NEW in new(f"Hi Pat,\n\n{attribution} {OLD} {NEW}")
    assert NEW in new(f"Yes.\n\n{attribution} {OLD}\n> Or never?\n{NEW}")


def test_an_answer_on_the_line_of_an_attribution_keeps_its_spacing():
    assert new(f"Yes.  No\u200e\tmore. {GMAIL}\n> {OLD}") == "Yes.  No\u200e\tmore."


def test_an_answer_on_the_line_of_a_banner_stays():
    assert new(f"{NEW}{FLATTENED[0]} {OLD}") == NEW


@pytest.mark.parametrize(
    "notice",
    [
        "______\nplans mailing list\nplans@x.test",
        "---\nThis email has been checked for viruses.",
        "______\n\nThis e-mail and any attachments are confidential.",
    ],
)
def test_a_notice_below_the_quote_goes_with_it(notice):
    assert new(f"{NEW}\n\n{GMAIL}\n> {OLD}\n\n{notice}") == NEW
    assert NEW in new(f"Yes.\n\n{GMAIL}\n> {OLD}\n\n---\n{NEW}\n{notice}")


@pytest.mark.parametrize("attribution", CERTAIN + NEVER_BEFORE_MARKS)
def test_an_unmarked_quote_goes(attribution):
    assert new(f"{NEW}\n\n{attribution}\n\n{OLD}") == NEW


@pytest.mark.parametrize("attribution", CERTAIN + BEFORE_MARKS)
def test_an_answer_above_between_or_below_marked_quotes_stays(attribution):
    assert new(f"{NEW}\n\n{attribution}\n> {OLD}") == NEW
    assert new(f"{NEW}\n{attribution}\n> {OLD}") == NEW
    assert new(f"{attribution}\n> {OLD}\n\n{NEW}") == NEW
    inline = f"Hi,\n\n{attribution}\n> {OLD}\n{NEW}\n\n> Where?\n\nHere."
    assert new(inline) == f"Hi,\n\n{NEW}\n\nHere."


@pytest.mark.parametrize(
    "text",
    [
        "On Monday I wrote:\n\nthe first chapter",
        "Hi\n\nOn 4 March 2025 at 10:00 the inspector said:\n\nThe roof must go. Can you help?",
        "Look.\n\nOn 4 March 2025 at 10:00 I wrote the following to the bank:\n\nClose it.",
        "Please book:\n\nFrom: Berlin\nTo: Rome\nDate: 4 March 2025\n\nOne seat.",
        "Send it like this:\n\nFrom: help@x.test\nTo: all@x.test\nSubject: News\n\nThen tell me.",
        "My plan.\n\n4 March 2025, 10:00, call with Pat (pat@x.test):\n- prices\n- dates",
        "The count:\n\n    > 5 boxes\n\nThanks",
        "Thanks.\n\n>From here it is ten minutes.",
        "Done.\n\n-- \nPat Doe\n+1 555 0100",
        "Thanks.\n\nSent from my iPhone, so I cannot open it.",
        "Sent from my office in Rome, so it will take a week.",
        "The logs say:\n\n>>> 1 / 0\nZeroDivisionError",
        "Sizes:\n>5 kg costs more\n>=10 kg is refused",
    ],
)
def test_what_only_resembles_a_quote_stays(text):
    assert new(text) == text


@pytest.mark.parametrize(
    "text",
    [
        f"{OUTLOOK}\n\n{OLD}\n\n{NEW}",
        f"Hi Pat,\n\n{OUTLOOK}\n\n{OLD}\n\n{NEW}",
        f"Sent from my iPhone\n\n{GMAIL}\n\n{OLD}\n\n{NEW}",
        f"My answers are below in red.\n\n{OUTLOOK}\n\n{OLD} {NEW}",
        f"See below.\n\n{OUTLOOK}\n\n{OLD} {NEW}",
        f"Inline.\n\n{OUTLOOK}\n\n{OLD} {NEW}",
        f"Comments inline.\n\n{GMAIL}\n> {OLD} {NEW}",
        f"Yes.\n\n{GMAIL}\n> {OLD}\n\n-- \nAnn\nPS {NEW}",
        f"{GMAIL}\n> {OLD}\n\n-- \n{NEW}",
        f"{NEW} {GMAIL}\n> {OLD}",
        f"On 6 March 2025 at 10:00 I am free! {NEW} {PAT} wrote:\n> {OLD}",
        f"Forwarded by mistake. {NEW}\n{OUTLOOK}\n\n{OLD}",
        f"Yes/no? {NEW}\nPat/Example\n03/04/2025 10:00\nTo\nAnn\ncc\nSubject\nPlan",
        f"On 5 March 2025 I am away. {NEW} {GMAIL}\n> {OLD}",
        f"10:00 on {NEW}\n{PAT} wrote:\n> {OLD}",
        f"5 pm, {NEW}\nPat Doe wrote on 3/4/25 10:00:\n> {OLD}",
        f"{GMAIL}\n> {OLD}\n\n{NEW} As you wrote:\n> Any day.",
        f"{GMAIL}\n> {OLD}\n\n4 March 2025: {NEW} You said:\n> Any day.",
    ],
)
def test_an_answer_in_an_odd_place_stays(text):
    assert NEW in new(text)


@pytest.mark.parametrize(
    "signature",
    [
        "Sent from my iPhone",
        "Sent from my Samsung Galaxy smartphone.",
        "Sent from my Verizon Wireless BlackBerry",
        "Get Outlook for iOS<https://x.test/a>",
        "Sent from Yahoo Mail on Android",
        "Von meinem iPad gesendet",
        "Sent from Mail for Windows 10",
        "Envoyé de mon iPhone",
        "iPhoneから送信",
    ],
)
def test_the_line_that_a_phone_adds_goes(signature):
    assert new(f"{NEW}\n\n{signature}\n\n> {GMAIL}\n>\n> {OLD}") == NEW
    assert new(f"{NEW}\n\n{signature}") == NEW
    assert new(signature) == signature


def test_a_signature_below_the_quote_goes_with_it():
    assert new(f"{NEW}\n\n{GMAIL}\n> {OLD}\n\n-- \nAnn") == NEW


@pytest.mark.parametrize(
    "banner", ["---------- Forwarded message ---------", "Begin forwarded message:"]
)
def test_a_forward_gives_the_note_above_it(banner):
    assert new(f"{NEW}\n\n{banner}\n{OUTLOOK}\n\n{OLD}", "Fwd: Plan", ()) == NEW


def test_a_citation_outside_a_reply_stays():
    text = "The law says:\n\n> Pay on time.\n\nSo please do."
    assert new(text, "Invoice", ()) == text


@pytest.mark.parametrize("sender", ["no-reply@x.test", "website@x.test"])
def test_a_contact_form_is_no_quote(sender):
    text = f"A visitor wrote to you.\n\n{OUTLOOK}\n\n{NEW}"
    assert NEW in new(text, "Contact form", (), sender=Mailbox(sender))


BLOCK = OUTLOOK.replace("<", "&lt;").replace("\n", "<br>")
LINE = GMAIL.replace("<", "&lt;<a href='mailto:pat@x.test'>").replace("test> ", "test</a>&gt; ")


@pytest.mark.parametrize(
    "page",
    [
        f"<div>{NEW}</div><div class=gmail_quote>{LINE}<blockquote>{OLD}</blockquote></div>",
        f"{NEW}<blockquote type=cite><div>{LINE}</div><br><div>{OLD}</div></blockquote>",
        f"{NEW}<blockquote type=cite>{LINE}<br></blockquote><blockquote>{OLD}</blockquote>",
        f"<div>{LINE}</div><blockquote type=cite>{OLD}</blockquote><p>{NEW}",
        f"<p>{NEW}<hr><div id=divRplyFwdMsg>{BLOCK}</div><div>{OLD}</div>",
        f"<p>{NEW}<div class=yahoo_quoted><div>{LINE}</div><div>{OLD}</div></div>",
    ],
)
def test_a_reply_in_html_alone(page):
    raw = f"Subject: Re: Plan\nContent-Type: text/html\n\n{page}".encode()
    assert new_text(parse_message(raw)) == NEW


def test_what_an_html_reply_only_indents_stays():
    page = f"Try this:<blockquote style='margin:0 0 0 40px;border:none'>{NEW}</blockquote>Ann"
    raw = f"In-Reply-To: <1@x.test>\nContent-Type: text/html\n\n{page}".encode()
    assert NEW in new_text(parse_message(raw))


LINES = [
    *CERTAIN,
    *BEFORE_MARKS,
    *FLATTENED,
    "",
    ">",
    "> x",
    "--",
    "Hi,",
    ":",
    "wrote:",
    "_____",
    "\u200b",
]
lines = st.lists(st.sampled_from(LINES) | st.text(max_size=8), max_size=10).map("\n".join)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(lines, st.sampled_from(["Re: Plan", "Fwd: Plan", "Plan"]))
def test_an_opening_sentence_always_stays_and_nothing_is_invented(rest, subject):
    text = f"{NEW}\n{rest}"
    found = new(text, subject)
    assert found.startswith(NEW)
    assert all(line in text for line in found.split("\n"))


def test_outside_mail():
    wrong = 0
    for raw, row in outside_mail("replies"):
        found = " ".join(new_text(parse_message(raw)).split())
        assert all(" ".join(phrase.split()) in found for phrase in row["keeps"]), row["file"]
        wrong += any(" ".join(phrase.split()) in found for phrase in row.get("drops", []))
    # One label counts a signature as history.
    assert wrong <= 1
