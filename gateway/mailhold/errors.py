"""Errors that are the user's to fix. Each message names the cause and the fix."""


class MailholdError(Exception):
    """Shown as a sentence, never as a traceback."""


class SettingsError(MailholdError, ValueError):
    """The settings are wrong or incomplete. The command line exits with 2."""


class Refused(MailholdError):
    """A request was turned down and nothing changed. The command line exits with 1."""


class NotFound(Refused):
    """No draft, mail or account has that name."""


class StoreError(MailholdError):
    """The store could not be read or written. The command line exits with 1."""
