"""Why Slack could not be read. No message holds a token or Slack's own prose."""

from mailhold.errors import MailholdError


class SlackFailure(MailholdError):
    exit = 1


class NoAccess(SlackFailure):
    """The token is bad or gone, or Slack cannot be reached."""

    exit = 2


class TokenRefused(NoAccess):
    pass


class RateLimited(SlackFailure):
    exit = 3


class ScopeMissing(SlackFailure):
    exit = 4


class Gone(SlackFailure):
    """One conversation, thread, user or page. The rest can still be read."""
