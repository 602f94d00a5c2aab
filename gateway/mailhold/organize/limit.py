"""How much mail may be moved away, checked on the whole plan before any move."""

from dataclasses import dataclass

from mailhold import clock
from mailhold.errors import Refused, TooMany
from mailhold.organize.places import INBOX
from mailhold.store import Tx, moves

_HOUR = 3600


@dataclass(frozen=True, slots=True)
class RemovalLimit:
    # For the account, whoever moves. Putting mail back in the inbox never counts.
    per_hour: int
    # One plan may take this share of the inbox, or `always` mails if that is more.
    share: float = 0.4
    always: int = 10

    def check_share(self, leaving: int, inbox_size: int) -> None:
        if leaving > (most := max(self.always, int(self.share * inbox_size))):
            raise Refused(
                f"That would take {leaving} of the inbox's {inbox_size} mails at once, and the "
                f"limit is {most}. Nothing was moved. Move only mail that has been dealt with."
            )

    def check_pace(self, tx: Tx, account: str, count: int) -> None:
        hour_ago = clock.after(-_HOUR)
        earlier = [move.at for move in moves.since(tx, account, hour_ago) if move.target != INBOX]
        if (excess := len(earlier) + count - self.per_hour) <= 0:
            return
        why = (
            f"Moving {count} more would pass limits.max_removals_per_hour, which is "
            f"{self.per_hour}. Nothing was moved. Move fewer or later, or raise the limit."
        )
        if count > self.per_hour:
            raise Refused(why)
        raise TooMany(why, (earlier[excess - 1] - hour_ago).total_seconds())
