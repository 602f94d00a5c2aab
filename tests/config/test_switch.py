import itertools

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mailhold.config import Mode, load_settings, unset_switch_error
from mailhold.errors import SettingsError

NAME = "EMAIL_SUPPRESS_OUTBOUND"
LONG_NAME = "MAILHOLD_PLATFORMS__EMAIL__SUPPRESS_OUTBOUND"
TELEGRAM = "approvals: {telegram: {token: hunter2, chat_id: 1, approvers: [1]}}\n"


def in_yaml(value):
    return f"platforms:\n  email:\n    suppress_outbound: {value}\n"


SOURCES = {
    "environment": lambda value: {NAME: value},
    "long name": lambda value: {LONG_NAME: value},
    ".env": lambda value: {"dotenv": f"{NAME}={value}\n"},
    "config.yaml": lambda value: {"yaml": in_yaml(value)},
}


@pytest.mark.parametrize("source", SOURCES)
def test_eight_spellings_in_any_case(load, source):
    for words, expected in (("true 1 yes on", True), ("false 0 no off", False)):
        for word in words.split():
            for spelling in (word, word.upper(), f" {word.title()} "):
                assert load(**SOURCES[source](spelling)).switch is expected


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("value", ["", "t", "y", "n", "2", "1.0", "null", "[true]", "hunter2"])
def test_any_other_value_is_refused_even_if_another_source_says_on(refusal, source, value):
    others = {"dotenv": f"{NAME}=true"} if source != ".env" else {NAME: "true"}
    assert "true/false, 1/0, yes/no or on/off" in refusal(**SOURCES[source](value), **others)


def test_on_in_any_source_wins(load):
    for values in itertools.product([None, "on", "off"], repeat=len(SOURCES)):
        arguments = {}
        for write, value in zip(SOURCES.values(), values, strict=True):
            arguments |= write(value) if value else {}
        loaded = load(**arguments)
        assert loaded.switch is ("on" in values if any(values) else None)
        assert loaded.mode is (Mode.DRAFT_ONLY if "on" in values else Mode.LIVE)


@pytest.mark.parametrize(
    ("switch", "release", "mode"),
    [
        ("on", "none", "draft-only"),
        ("on", "smtp", "approval"),
        ("on", "Drafts", "approval"),
        ("off", "smtp", "live"),
    ],
)
def test_modes(load, hermes, switch, release, mode):
    for account in ({}, hermes):
        assert load(**{NAME: switch}, EMAIL_RELEASE=release, **account).mode == mode


def test_the_accounts_own_release_decides_the_mode(load, account_yaml):
    assert load(account_yaml("release: drafts")).mode is Mode.APPROVAL
    assert load(account_yaml("release: none"), EMAIL_RELEASE="smtp").mode is Mode.DRAFT_ONLY


@pytest.mark.parametrize(
    "name",
    [
        "EMAIL_SUPRESS_OUTBOUND",
        "EMAIL_SURPRESS_OUTBOND",
        "EMAIL_SUPPRESS_OUTBOUNDS",
        "email_suppress_outbound",
        "EMAIL-SUPPRESS-OUTBOUND",
        "EMAIL__SUPPRESS_OUTBOUND",
        "EMAIL_SUPPRESS_0UTBOUND",
        "EMAIL_OUTBOUND_SUPPRESS",
        "EMAIL_SUPPRESS_OUTGOING",
        "EMAIL_SUPPRESS",
        "SUPPRESS_OUTBOUND",
        "SUPRESS_OUTBOUND",
        "HERMES_EMAIL_SUPPRESS_OUTBOUND",
        "MAILHOLD_SUPPRESS_OUTBOUND",
        "MAILHOLD_PLATFORMS_EMAIL_SUPPRESS_OUTBOUND",
        "$env:EMAIL_SUPPRESS_OUTBOUND",
        "ЕMAIL_SUPPRЕSS_OUTBOUND",
    ],
)
def test_a_near_miss_of_the_name_stops_start_up(refusal, name):
    assert "looks like the switch" in refusal(**{name: "true"})
    assert ".env, line 2" in refusal(dotenv=f"A=1\n{name}=true\n")


def test_every_one_letter_slip_in_the_name_stops_start_up(refusal):
    for i in range(len(NAME)):
        before, after = NAME[:i], NAME[i + 1 :]
        for slip in (before + after, f"{before}X{after}", f"{before}X{NAME[i:]}"):
            assert "looks like the switch" in refusal(**{slip: "true"})


def test_other_programs_variables_are_left_alone(load):
    names = ["EMAIL_HOME_ADDRESS", "MAIL_SUPPRESS_SEND", "EMAIL_SUPPRESSION_LIST", "OUTBOUND_PROXY"]
    names += ["SUPPORT_OUTBOUND_QUEUE", "MAILHOLD_TOKEN", "MAILHOLD_PORT", "MAILHOLD_SERVICE_HOST"]
    dotenv = b"".join(f"{name}=1\n{name}=caf\xe9\n".encode("cp1252") for name in names)
    assert load(dotenv=dotenv, **dict.fromkeys(names, "x")).switch is None


@pytest.mark.parametrize(
    ("yaml", "line"),
    [
        ("suppress_outbound: true", 1),
        ("platforms.email.suppress_outbound: true", 1),
        ("platforms:\n  suppress_outbound: true", 2),
        ("platforms:\n  email:\n  suppress_outbound: true", 3),
        ("platforms:\n  email:\n    suppress-outbound: true", 3),
        ("platforms:\n  email:\n    suppress_outbound:true", 3),
        ("platforms:\n  email:\n    extra: {suppress_outbound: true}", 3),
        ("platforms:\n  email:\n    accounts:\n    - suppress_outbound: true", 4),
        (
            "platforms:\n  email:\n    accounts:\n    - signature: |\n        suppress_outbound: 1",
            4,
        ),
        ("platform:\n  email:\n    suppress_outbound: true", 1),
        (in_yaml("true") + "    suppress_outbound: false", 4),
        (in_yaml("true") + "platforms: {email: {idle: true}}", 4),
        ("timezone: UTC\n---\n" + in_yaml("true"), 2),
    ],
)
def test_a_misplaced_switch_in_yaml_stops_start_up(refusal, yaml, line):
    assert f"config.yaml, line {line}:" in refusal(yaml)


@pytest.mark.parametrize(
    ("dotenv", "line"),
    [
        (f"{NAME}=true\n\n{NAME}=false", 3),
        (f"\n\n{NAME}: true", 3),
        (f"{NAME}", 1),
        (f"set {NAME}=true", 1),
        (f'{NAME}="true', 1),
        (f"OTHER='hunter2\n{NAME}=true\n# the users'", 1),
        (f"OTHER=hunter2{NAME}=true", 1),
        (f"OTHER=1 {NAME}=true", 1),
        (f"OTHER='a\nMORE=b\n{NAME}=true\n# the users'", 1),
        ("EMAIL_SUPPRESS=OUTBOUND=true", 1),
        ("EMAIL_=UPPRESS_OUTBOUND=true", 1),
    ],
)
def test_a_broken_line_in_dotenv_stops_start_up(refusal, dotenv, line):
    assert f".env, line {line}" in refusal(dotenv=dotenv)


def test_a_repeat_that_agrees_is_fine(load):
    assert load(in_yaml("on") + "    suppress_outbound: on", f"{NAME}=1\n{NAME}='1'").switch


@pytest.mark.parametrize(
    "sign",
    [
        {"EMAIL_RELEASE": "none"},
        {"yaml": "platforms: {email: {release: smtp}}"},
        {"yaml": "platforms: {email: {accounts: [{release: drafts}]}}"},
        {"yaml": TELEGRAM},
    ],
)
def test_unset_is_refused_where_something_speaks_of_holding(refusal, hermes, sign):
    assert f"{NAME} is not set" in refusal(**sign, **hermes)


def test_unset_switch_error_gives_the_reason_and_both_choices():
    error = unset_switch_error("it was on")
    assert isinstance(error, ValueError)
    assert all(words in str(error) for words in ("but it was on.", "to true", "to false"))


def test_a_chat_channel_needs_an_explicit_release(load, refusal, account_yaml):
    assert "EMAIL_RELEASE" in refusal(account_yaml() + TELEGRAM)
    assert load(account_yaml() + TELEGRAM, EMAIL_RELEASE="none").mode is Mode.DRAFT_ONLY
    assert load(account_yaml("release: drafts") + TELEGRAM).mode is Mode.APPROVAL
    assert load(in_yaml("off") + TELEGRAM).mode is Mode.LIVE


@pytest.mark.parametrize(
    "name", ["config.yml", "config.yaml.txt", "Config.YAML", ".env.txt", "env"]
)
def test_a_misnamed_file_stops_start_up(home, name):
    (home / name).write_text("")
    with pytest.raises(SettingsError, match=f"{name} is not read. Rename it"):
        load_settings(home, {NAME: "false"})


@pytest.mark.parametrize("name", ["config.yml", "confg.yaml", ".env.example", "mailhold.env"])
def test_an_unread_file_beside_the_real_ones_needs_an_explicit_switch(home, load, refusal, name):
    (home / name).write_text("")
    assert f"{name}, which is not read" in refusal("", "")
    assert load("", f"{NAME}=off").mode is Mode.LIVE


@pytest.mark.parametrize("name", ["config.yaml", ".env"])
@pytest.mark.parametrize("fault", ["dangling", "loop", "folder"])
def test_a_file_that_cannot_be_read_stops_start_up(home, name, fault):
    if fault == "folder":
        (home / name).mkdir()
    else:
        (home / name).symlink_to(name if fault == "loop" else "unmounted")
    with pytest.raises(SettingsError, match=name):
        load_settings(home, {})


def test_a_home_that_cannot_be_read_stops_start_up(tmp_path):
    (tmp_path / "link").symlink_to("unmounted")
    (tmp_path / "file").touch()
    for name in ("link", "link/inside", "file"):
        with pytest.raises(SettingsError, match=name.partition("/")[0]):
            load_settings(tmp_path / name, {})


@settings(
    derandomize=True,
    max_examples=400,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    file=st.sampled_from(["yaml", "dotenv"]),
    at=st.integers(0, 55),
    cut=st.integers(0, 1),
    typed=st.sampled_from(["", *" \t\n:=-'\"\\[]{}*&!|>%@,?x\xa0\0“"]),
)
def test_no_slip_of_one_key_turns_holding_off(load, file, at, cut, typed):
    text = in_yaml("true") if file == "yaml" else f"OTHER='a'\nexport {NAME}=true\nMORE='b'\n"
    try:
        loaded = load(**{file: (text[:at] + typed + text[at + cut :]).encode()})
    except SettingsError:
        return
    assert loaded.switch is True
