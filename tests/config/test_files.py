"""Files as people save them: the clean result, or an error with file, line and cause."""

import codecs
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mailhold.errors import SettingsError

DOTENV = """\
# Grüße
export EMAIL_SUPPRESS_OUTBOUND = "true"  # hold
EMAIL_ADDRESS=me@example.com # ours

\tEMAIL_PASSWORD='pä$$ #1'
EMAIL_IMAP_HOST=imap.example.com
"""
SAVED = {
    "utf-8": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "joined with boms": lambda text: b"".join(s.encode("utf-8-sig") for s in text.splitlines(True)),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16-le, no bom": lambda text: text.encode("utf-16-le"),
    "utf-16-be, no bom": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
}


@pytest.fixture
def password_from(load, account_yaml):
    def password_from(file, written):
        if file == "yaml":
            loaded = load(account_yaml(password=written).encode())
        else:
            loaded = load(account_yaml(password="{env: P}"), f"P={written}\n".encode())
        return loaded.account().imap.password.reveal()

    return password_from


@pytest.mark.parametrize("way", SAVED)
def test_encodings_and_line_ends(load, account_yaml, way):
    for files in ({"dotenv": DOTENV}, {"yaml": account_yaml(password="'pä$$ #1'")}):
        loaded = load(**{name: SAVED[way](text) for name, text in files.items()})
        assert loaded.switch is True
        assert loaded.account().imap.password.reveal() == "pä$$ #1"


def test_cp1252_matters_only_inside_a_setting(load, refusal, account_yaml):
    assert load(("# Grüße\n" + account_yaml()).encode("cp1252")).switch
    message = refusal(account_yaml(password="hunterä").encode("cp1252"))
    assert "config.yaml, line 7" in message
    assert "UTF-8" in message
    assert ".env, line 5 (EMAIL_PASSWORD)" in refusal(dotenv=DOTENV.encode("cp1252"))


def test_a_line_appended_in_another_encoding(refusal):
    line = "EMAIL_SUPPRESS_OUTBOUND=true\r\n"
    assert "line 2: the file mixes" in refusal(dotenv=b"A=1\n" + line.encode("utf-16-le"))
    assert ".env, line 2" in refusal(dotenv="A=1\n".encode("utf-16") + line.encode())


@pytest.mark.parametrize("file", ["yaml", "dotenv"])
@pytest.mark.parametrize(
    ("written", "meant"),
    [
        *((same, same) for same in ("ab${X}cd", "$HOME", "a#b", r"a\nb", r"a\\b", "a b c d")),
        *((same, same) for same in ("012345", "no", "12:30", "1e3", "a=b==", "it's", 'a"b')),
        ("a👩\u200d💻", "a👩\u200d💻"),
        ("'ab #cd'", "ab #cd"),
        ("'${X}'", "${X}"),
        (r"'a\nb'", r"a\nb"),
        ("' a '", " a "),
        ('"a$b" # note', "a$b"),
        (r'"a\"b"', 'a"b'),
        ("abcd efgh    # app password", "abcd efgh"),
    ],
)
def test_passwords_arrive_unchanged(password_from, file, written, meant):
    assert password_from(file, written) == meant


@pytest.mark.parametrize(
    ("file", "written", "cause"),
    [
        *(
            (file, written, cause)
            for file in ("yaml", "dotenv")
            for written, cause in (
                ("hunter #2", "may be a comment"),
                ("hunter # 2", "may be a comment"),
                (r'"hunter\n2"', "backslash"),
                ("“hunter2”", "curly"),
                ("‘hunter2'", "curly"),
                ("hunter\xa02", "no-break"),
                ("hunter\u200b2", "invisible"),
                ("${hunter}", "not expanded"),
                ("'hunter2", "quote"),
                ("'hunter'2", "quote"),
            )
        ),
        ("dotenv", r"'hunter\\2'", "backslash"),
        ("dotenv", r'"hunter\\2"', "backslash"),
        ("yaml", r'"hunter\q"', "backslash"),
        ("yaml", r'"hunter\x41"', "backslash"),
        ("yaml", r'"hunter\Uffffffff"', "backslash"),
        ("yaml", "*hunter2", "needs quotes"),
        ("yaml", "@hunter2", "needs quotes"),
        ("yaml", "!hunter 2", "single quotes"),
        ("yaml", "&hunter 2", "single quotes"),
        ("yaml", "#hunter2", "may be a comment"),
        ("yaml", "null", "single quotes"),
        ("yaml", "{hunter}", "Quote a secret"),
        ("yaml", "[hunter]", "Quote a secret"),
        ("yaml", "{env: hunter2}", "needs the variable"),
        ("yaml", "hunter: 2", "colon"),
        ("yaml", "hunter\n          2", "several lines"),
    ],
)
def test_a_doubtful_password_is_refused_unshown(password_from, file, written, cause):
    with pytest.raises(SettingsError, match=cause) as caught:
        password_from(file, written)
    assert ("config.yaml, line 7" if file == "yaml" else ".env, line 1") in str(caught.value)
    assert "hunter" not in str(caught.value)


@settings(
    derandomize=True,
    max_examples=150,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.text("ab1 $#\\'\"{}[]:,*&!@%|>=-?ä😀", min_size=1, max_size=8).filter(str.strip))
def test_any_password_is_kept_or_refused(password_from, password):
    assert password_from("yaml", "'" + password.replace("'", "''") + "'") == password
    assert password_from("yaml", json.dumps(password)) == password
    if password != password.strip() or password[0] in "'\"":
        return
    for file in ("yaml", "dotenv"):
        try:
            read = password_from(file, password)
        except SettingsError:
            continue
        assert read == password or "  # " in password


@pytest.mark.parametrize(
    ("yaml", "line", "cause"),
    [
        ("platforms:\n\temail: {}", 2, "tab"),
        ("platforms:\n\xa0\xa0email: {}", 2, "no-break space"),
        ("\nlog_level:\xa0info", 2, "no-break space"),
        ("platforms:\n  email:\n    allowed_senders: [*]", 3, "needs quotes"),
        ("platforms:\n  email:\n    allowed_senders:\n      - *\n", 4, "needs quotes"),
        ("platforms:\n  email:\n    allowed_senders: [@example.com]", 3, "needs quotes"),
        ("platforms:\n  email:\n    allowed_senders: [“*”]", 3, "curly"),
        ("limits: {max_recipients: 1\nlog_level: info", 1, "not closed"),
        ("limits:\n    max_recipients: 1\n  max_held_per_agent: 1", 3, "indent"),
        ("log_level: info\nhunter2\nlimits: {}", 2, "key: value"),
        ("```yaml\nlog_level: info\n```", 1, "Markdown fence"),
        ("hunter2", 1, "key: value"),
        ("\nlog_level: \x07", 2, "control character"),
        ("- " * 2000, 1, "too deeply"),
        ("a: &a [*a]", 1, "too deeply"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_yaml_mistakes_name_line_and_cause(refusal, yaml, line, cause):
    message = refusal(yaml.encode())
    assert f"config.yaml, line {line}:" in message
    assert cause in message


def test_anchors_and_merges(load):
    loaded = load("""
        platforms:
          email:
            accounts:
              - &first {name: a, address: a@example.com, password: x, provider: gmail}
              - {<<: *first, name: b, address: b@example.com}
    """)
    assert loaded.account("b").imap.username == "b@example.com"
    assert loaded.account("b").imap.host == "imap.gmail.com"


def test_oversized_input_is_refused(refusal):
    assert "256 KiB" in refusal("#" * 300_000)
    levels = [f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 9)}]" for n in range(1, 10)]
    assert "aliases expand" in refusal("\n".join(["k0: &k0 x", *levels]))
