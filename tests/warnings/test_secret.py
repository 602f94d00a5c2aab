import json
from functools import partial

from mailhold.message.model import File
from tests.support.mails import mail
from tests.warnings.judging import AWS_KEY, PAT, judge, misjudged

NOISE = "q7Xk2Lm9Pz4Rt8Vb3Nc6Hd1Jf5Gs0WyAeUi7Oo2Kl9Mn4Bv8Cx3Za6Sd1Fg5Hj0QwErTy"
RISKY = [
    f"Use {AWS_KEY}.",
    f"Use {AWS_KEY[:8]}\u200b{AWS_KEY[8:]}.",
    f"> you wrote {AWS_KEY}",
    f"-----BEGIN OPENSSH PRIVATE KEY-----\n{NOISE}\n",
    f"ghp_{NOISE[:36]}",
    f"github_pat_{NOISE}",
    f"glpat-{NOISE[:20]}",
    f"xoxb-1234567890-{NOISE[:24]}",
    f"AIza{NOISE[:35]}",
    f"sk_live_{NOISE[:24]}",
    f"sk-proj-{NOISE}",
    f"123456789:AA{NOISE[:33]}",
    f"https://discord.com/api/webhooks/123456789012345678/{NOISE}",
    "postgres://app:hunter22@db.internal/main",
    "The password is Tr0ub4dor&3.",
    "Your temporary password for the portal is: **Winter2026!**",
    "Password:\n  k9!vLq2x",
    "Your temporary password will be Xk29!fjq",
    "Your password has been reset to Xk29!fjq",
    "I've set your password to Xk29!fjq",
    "The new password's Xk29!fjq",
    "Password - Xk29!fjq",
    "pw: Tr0ub4dor&3",
    "Server=db;Uid=sa;Pwd=Xk29!fjq",
    "Das Passwort ist Sommer2026",
    f'{{"api_key": "{NOISE[:32]}"}}',
    f"AWS_SECRET_ACCESS_KEY={NOISE[:40]}",
    f"Authorization: Bearer {NOISE}",
    "Card 4111 1111 1111 1111, expires 12/29",
    "4111 1111 1111 1111 12/29",
    "5555-5555-5555-4444",
    "Amex 3782 822463 10005.",
    "It is 4012888888881881.",
]
HARMLESS = [
    "It is no secret that your password is incorrect. The password is case-sensitive.",
    "Reset your password: https://example.test/reset?step=2",
    "Password: ******** or password: <your password> or password=$DB_PASSWORD1",
    "The password is 12 characters long, and the token is valid for 24h.",
    "Set api_key: YOUR_API_KEY_GOES_HERE_123 or sk-" + "x" * 40,
    f"Unsubscribe at https://example.test/u?token={NOISE}",
    "Use postgres://user:password@host/db or redis://default:changeme@host",
    "We sent the password to pat99@customer.test. It will be 12-character, and set to expire.",
    "Change your password to something longer. The password is 16-digit.",
    "pwd: /home/pat2/app",
    "The file starts with -----BEGIN PRIVATE KEY-----.",
    "Your order number is 4111111111111111.",
    "4111 1111 1111 1112 fails the check, and your card ends in 4242.",
    "IBAN DE89 4111 1111 1111 1111 00, phone +49 4111 111111",
    "See the task-management-and-planning-overview-for-the-year page.",
]


def test_keys_passwords_and_cards_are_told_from_talk_about_them(home):
    assert not misjudged("secret", partial(judge, home), risky=RISKY, harmless=HARMLESS)


def test_every_part_that_the_recipient_gets_is_searched(home):
    mime = partial(mail, sender=home.address, to=PAT)
    places = [
        {"subject": AWS_KEY},
        {"html": f"<p>{AWS_KEY[:6]}<b>{AWS_KEY[6:]}</b></p>"},
        {"html": f'<p data-id="{AWS_KEY}">Thanks</p>'},
        {"files": [File("photo.png", AWS_KEY.encode())]},
        {"files": [File("notes.txt", AWS_KEY.encode("utf-16"))]},
        {"files": [File("long.log", b"all is well\n" * 50_000 + AWS_KEY.encode())]},
        {"files": [File(f"{AWS_KEY}.txt", b"Hello")]},
        {"body": mime(headers={"X-Trace": AWS_KEY})},
        {"body": mime(f"Hi\n\n-- \nSupport\n\nPat wrote:\n> {AWS_KEY}")},
    ]
    assert not misjudged("secret", lambda place: judge(home, **place), risky=places)


def test_our_own_credentials_are_known_and_no_command_is_run_for_them(home, tmp_path):
    (file := tmp_path / "password").write_text("abcd efgh ijkl mnop\n")
    ran = tmp_path / "ran"
    home.configure(
        account={"imap": {"password": {"file": str(file)}}, "smtp": {"password": "secret"}},
        models=[{"name": "m", "base_url": "http://127.0.0.1:1/v1", "api_key": "plum-tree-44"}],
    )
    risky = ["abcdefghijklmnop", "Try plum-tree-44", "The password is secret.", home.token()]
    assert not misjudged("secret", partial(judge, home), risky=risky, harmless=["Our secret sauce"])
    home.configure(account={"smtp": {"password": None}})
    home.configure(account={"smtp": {"password": {"command": f"touch {ran}"}}})
    assert "secret" not in judge(home)
    assert not ran.exists()


def test_a_secret_in_the_parent_counts_only_when_it_goes_to_someone_else(home):
    home.configure(account={"signature": "Meeting room password: 482913"})
    parent = home.receive(mail(f"My key {AWS_KEY} does not work."))
    assert judge(home, parent=parent, html="<p>Thanks, we will look.</p>") == {}
    assert judge(home, f"Please revoke {AWS_KEY}.", parent) == {}
    assert "secret" in judge(home, parent=parent, cc="sam@else.test")
    assert "secret" in judge(home, parent=parent, to="sam@else.test", forwards=True)


async def test_the_warning_keeps_no_secret_and_does_not_tell_the_agent_that_it_is_ours(home):
    token = home.token()
    draft = await home.hold(f"{AWS_KEY} and {token}")
    assert draft.warnings[0].code == "secret"
    assert draft.is_grave
    assert "agent token" in draft.warnings[0].evidence
    assert "agent token" not in json.dumps(draft.as_json()["warnings"])
    [(stored,)] = home.tamper("SELECT warnings FROM drafts")
    assert AWS_KEY[4:] not in stored
    assert token[3:] not in stored
