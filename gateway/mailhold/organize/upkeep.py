"""In the background: flags the parents of sent replies, and finishes interrupted moves."""

from typing import NoReturn

import structlog

from mailhold import clock, tasks
from mailhold.config import Account
from mailhold.errors import MailholdError
from mailhold.organize import Flag, organizing
from mailhold.store import Store, Tx, hits, lookout, marks, moves, owed_flags

log = structlog.get_logger()

# A younger move is most likely still under way.
_STALE_SECONDS = 30
# Providers lock an account that keeps presenting a wrong password.
_LONGEST_PAUSE = 600


async def run(account: Account, store: Store) -> NoReturn:
    failures, moves_due_at = 0, clock.now()
    with lookout.posted(store, marks.of_upkeep, account.name) as post:
        while True:
            mark, owed, has_moves = await store.read(_work, account.name)
            if owed or (has_moves and clock.now() >= moves_due_at):
                failures = 0 if await _catch_up(account, store, owed) else failures + 1
                moves_due_at = clock.after(tasks.backoff(failures + 5, _LONGEST_PAUSE))
            await post.wait(mark, None if mark is None else 2)


def _work(tx: Tx, account: str) -> tuple[object, list[int], bool]:
    if (mark := marks.of_upkeep(tx, [account]).get(account)) is None:
        return None, [], False
    stale = clock.after(-_STALE_SECONDS)
    has_moves = any(move.at < stale for move in moves.unfinished(tx, account))
    return mark, owed_flags.due(tx, account), has_moves


async def _catch_up(account: Account, store: Store, owed: list[int]) -> bool:
    try:
        async with organizing(account, store) as organizer:
            failures = await organizer.finish_moves()
            failures |= await organizer.flag(
                await store.read(hits.mails_at, owed), Flag.ANSWERED, True
            )
        error = next(iter(failures.values()), None)
    except MailholdError as failure:
        error = str(failure)
    if error:
        log.warning("a flag or move is not done yet", account=account.name, error=error)
        await store.write(owed_flags.postpone, owed)
    return error is None
