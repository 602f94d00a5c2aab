import asyncio

from mailhold.cli.desk import user_name


def test_a_reviewers_logins_are_listed_and_all_revoked(cli, home):
    home.configure(approvals={"people": [{"name": "ann", "ids": ["web:ann.b"]}]})
    assert "open --for NAME" in cli("reviewers", "list").out
    used, unused, other = (
        cli("open", "--for", name, "--json").json["url"].partition("token=")[2]
        for name in ("ann", "ann", "bo")
    )
    session = asyncio.run(home.reviewer.logins.log_in(used))
    listed = [(one["login"], one["kind"]) for one in cli("reviewers", "list", "--json").json]
    assert listed == [("web:ann.b", "link"), ("web:ann.b", "session"), ("web:bo", "link")]
    assert "web:bo" in cli("reviewers", "list").out

    assert cli("reviewers", "revoke", "ann", "--json").json == {"login": "web:ann.b", "revoked": 2}
    last = asyncio.run(home.reviewer.audit())[-1]
    assert (last.action, last.actor) == ("revoke-login", f"terminal:{user_name()}")
    assert asyncio.run(home.reviewer.logins.holder(session)) is None
    assert asyncio.run(home.reviewer.logins.log_in(unused)) is None
    assert asyncio.run(home.reviewer.logins.log_in(other))
    assert "reviewers list" in cli("reviewers", "revoke", "ann", expect=1).err


def test_a_login_from_before_its_name_meant_another_can_be_revoked(cli, home):
    cli("open", "--for", "ann")
    home.configure(approvals={"people": [{"name": "ann", "ids": ["web:ann.b"]}]})
    assert cli("reviewers", "revoke", "web:ann", "--json").json["login"] == "web:ann"
