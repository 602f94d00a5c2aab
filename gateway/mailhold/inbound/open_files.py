"""Each mailbox is an open file, and most systems start a process with room for 1,024 or fewer."""

import contextlib
import resource

import structlog

log = structlog.get_logger()

# The watcher's connection, and now and then one to flag mail or to file a copy.
_FOR_A_MAILBOX = 2
# The store, the doors and the review page.
_BESIDES = 200


def make_room(mailboxes: int) -> None:
    needed = mailboxes * _FOR_A_MAILBOX + _BESIDES
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= needed * 2:
        return
    # Twice as many, since each mailbox may have an agent that is connected too.
    wanted = needed * 2 if hard == resource.RLIM_INFINITY else min(needed * 2, hard)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
        soft = wanted
    if soft < needed:
        log.warning(
            "too few open files are allowed for all these mailboxes. Raise the limit: "
            "`ulimit -n`, or LimitNOFILE for systemd",
            allowed=soft,
            needed=needed,
        )
