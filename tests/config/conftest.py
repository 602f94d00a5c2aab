import textwrap

import pytest

from mailhold.config import load_settings
from mailhold.errors import SettingsError


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def load(home):
    """Writes the two files, as text or bytes, and loads them with only the given variables."""

    def load(yaml=None, dotenv=None, **environ):
        for name, content in (("config.yaml", yaml), (".env", dotenv)):
            (home / name).unlink(missing_ok=True)
            if isinstance(content, str):
                content = textwrap.dedent(content).encode()
            if content is not None:
                (home / name).write_bytes(content)
        return load_settings(home, environ)

    return load


@pytest.fixture
def refusal(load):
    """The error's text. Tests spell their secrets with "hunter", which no error may show."""

    def refusal(*files, **rest):
        with pytest.raises(SettingsError) as caught:
            load(*files, **rest)
        error = caught.value
        assert "hunter" not in str(error)
        assert error.__cause__ is None
        assert error.__context__ is None or error.__suppress_context__
        return str(error)

    return refusal


@pytest.fixture
def hermes():
    return {
        "EMAIL_ADDRESS": "me@example.com",
        "EMAIL_PASSWORD": "hunter2",
        "EMAIL_IMAP_HOST": "imap.example.com",
        "EMAIL_SMTP_HOST": "smtp.example.com",
    }


@pytest.fixture
def account_yaml():
    """A held account named support. The given lines start at line 7."""

    def account_yaml(*lines, password="hunter2", imap="{host: imap.example.com}"):
        own = [*lines, f"password: {password}", f"imap: {imap}"]
        return (
            "platforms:\n  email:\n    suppress_outbound: true\n    accounts:\n"
            "      - name: support\n        address: support@example.com\n"
        ) + "".join(f"        {line}\n" for line in own)

    return account_yaml
