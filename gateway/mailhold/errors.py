"""Errors that are the user's to fix. Each message names the cause and the fix."""


class MailholdError(Exception):
    """Shown as a sentence, never as a traceback."""


class SettingsError(MailholdError, ValueError):
    """The settings are wrong or incomplete. The command line exits with 2."""


class Refused(MailholdError):
    """A request was turned down and nothing changed. The command line exits with 1."""


class Unconfirmed(Refused):
    """The draft has a grave warning, and the approval did not confirm it."""


class NotFound(Refused):
    """No draft, mail or account has that name."""


class Forbidden(Refused):
    """The agent's token does not allow that."""


class UnknownToken(Refused):
    """No agent has that token, or it has been revoked."""


class TooLarge(Refused):
    """Past a stated limit on size, which trying again will not mend."""


class TooMany(Refused):
    """Past a limit on pace or on drafts held. The same request may work later."""

    def __init__(self, message: str, retry_after: float) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Moved(MailholdError):
    """This process fell silent, and the work that it was doing is another's now."""


class StoreError(MailholdError):
    """The store could not be read or written. The command line exits with 1."""

    retry_after = 5


def discreetly(error: MailholdError) -> str:
    """For an agent or a stranger, who is not to learn a database's address or user."""
    # Each error that has either also quotes the URL.
    if isinstance(error, StoreError) and "postgresql" in str(error):
        return (
            "mailhold's database cannot be used just now. Try again shortly. "
            "Its owner can find the cause with `mailhold doctor`."
        )
    return str(error)
