"""`mailhold triage init`"""


def test_it_writes_the_files_once_and_then_shows_how_the_rules_are_read(cli, home):
    assert "no rules yet" in cli("triage", "init").out
    [folder] = (home.settings.home / "accounts").iterdir()
    names = {"rules.md", "account.md", "learned-senders.md", "agent-notes.md", "logs"}
    assert {path.name for path in folder.iterdir()} == names

    (folder / "rules.md").write_text("## Keep\n* Pat@X.test\n")
    again = cli("triage", "init", "--account", folder.name).out
    assert "Wrote" not in again
    assert ["2", "keep", "sender", "pat@x.test"] in map(str.split, again.splitlines())

    (folder / "rules.md").write_text("## Keep\n\n* sendr: pat@x.test\n")
    assert "rules.md, line 3" in cli("triage", "init", expect=1).err


def test_an_unknown_account_gets_no_folder(cli, home):
    assert "No account is named" in cli("triage", "init", "--account", "../x", expect=1).err
    assert not (home.settings.home / "accounts").exists()
