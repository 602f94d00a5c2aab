"""Ids of chats and people, as people type them in config.yaml."""

import pytest

from mailhold.config import load_settings
from mailhold.errors import SettingsError

CONFIG = """\
platforms:
  email:
    suppress_outbound: true
    release: drafts
    accounts:
      - address: me@shop.test
        password: pw
        imap: {host: 127.0.0.1}
        approvals:
          channels:
            - discord:77
            - matrix:!other:example.test
approvals:
  people:
    - {name: ann, ids: [slack:U0123, discord:112233445566778899]}
  telegram: {token: "1:a", chat_id: -100123, approvers: [1001]}
  discord:
    token: abc
    channel_id: 998877665544332211
    approvers: [112233445566778899]
  matrix:
    homeserver: https://example.test
    user: "@bot:example.test"
    password: hunter2
    room: "!abc:example.test"
    approvers: ["@ann:example.test"]
"""


def team(folder, right="", typed=""):
    assert right in CONFIG
    (folder / "config.yaml").write_text(CONFIG.replace(right, typed, 1))
    settings = load_settings(folder, {})
    return settings.masked()["approvals"], settings.account().approvals


@pytest.mark.parametrize(
    ("right", "typed"),
    [
        ('"!abc:example.test"', "!abc:example.test  # Ours"),
        ("matrix:!other", "matrix: !other"),
        ("discord:77", "discord: 77"),
        ("slack:U0123", "Slack: U0123"),
        ("998877665544332211", "'998877665544332211'"),
    ],
)
def test_a_usual_spelling_means_the_same(tmp_path, right, typed):
    assert team(tmp_path, right, typed) == team(tmp_path)
    assert team(tmp_path)[0]["discord"]["channel_id"] == 998877665544332211


@pytest.mark.parametrize(
    ("right", "typed", "cause"),
    [
        ("discord:77", "discord: #mail", "name will not do"),
        ("998877665544332211", "#mail", "init --chat discord"),
        ("998877665544332211", "9.98877665544332e+17", "all of its digits"),
        ("[1001]", "['@ann']", "not their @name"),
        ("-100123", "0", "a chat's number"),
        ('"!abc:example.test"', "#mail:example.test", "not its #address"),
        ('"@bot:example.test"', "@bot:example.test", "needs quotes"),
        ("hunter2", "!hunter2", "single quotes"),
    ],
)
def test_a_slip_is_named_with_its_fix(tmp_path, right, typed, cause):
    with pytest.raises(SettingsError, match=cause):
        team(tmp_path, right, typed)
