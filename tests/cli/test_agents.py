import asyncio


def test_a_token_is_shown_once_listed_without_it_and_revoked(home, cli):
    made = cli("agents", "add", "bot", "--rights", "read", "--rate", "5", "--json").json
    grant = asyncio.run(home.agents.with_token(made["token"])).grant
    assert (grant.name, grant.accounts, grant.rights, grant.per_minute) == (
        ("bot", ("support",), "read", 5)
    )
    assert cli("agents", "list", "--json").json == [{k: v for k, v in made.items() if k != "token"}]
    assert "--replace" in cli("agents", "add", "bot", expect=1).err
    assert cli("agents", "add", "bot", "--replace", "--json").json["token"] != made["token"]
    cli("agents", "revoke", "bot")
    assert cli("agents", "list", "--json").json == []
    assert "no agent named" in cli("agents", "revoke", "bot", expect=1).err


def test_mistakes_make_no_token(home, cli):
    assert "The accounts are: support" in cli("agents", "add", "a", "--account", "x", expect=1).err
    assert "letters, digits" in cli("agents", "add", "my bot", expect=1).err
    assert "Pick another" in cli("agents", "add", "default", expect=1).err
    home.configure(email={"suppress_outbound": None, "release": None})
    assert "EMAIL_SUPPRESS_OUTBOUND" in cli("agents", "add", "bot", expect=2).err
    assert cli("agents", "list", "--json").json == []
