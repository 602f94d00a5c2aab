"""The commands that flag and move mail. Only `organize` may import them."""

from collections.abc import Collection

from mailhold.imap import arguments, responses
from mailhold.imap.arguments import Argument
from mailhold.imap.client import Session


class Editor:
    """It never sends CLOSE or a bare EXPUNGE, which would remove what others marked deleted."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.can_move = "MOVE" in session._capabilities
        self.can_expunge_by_uid = "UIDPLUS" in session._capabilities

    async def select(self, name: str) -> int | None:
        """Open a folder for changes, and return its UIDVALIDITY."""
        session = self._session
        session._open = None
        answer = await session._connection.run("SELECT", session._spelled(name))
        session._open = name
        return responses.examined_counts(answer)[0]

    async def set_flag(self, uids: Collection[int], flag: str, value: bool) -> None:
        change = "+FLAGS.SILENT" if value else "-FLAGS.SILENT"
        await self._run("UID STORE", uids, change, arguments.flag_list([flag]))

    async def move(self, uids: Collection[int], target: str) -> None:
        await self._run("UID MOVE", uids, self._session._spelled(target))

    async def copy(self, uids: Collection[int], target: str) -> None:
        await self._run("UID COPY", uids, self._session._spelled(target))

    async def expunge(self, uids: Collection[int]) -> None:
        await self.set_flag(uids, "\\Deleted", True)
        await self._run("UID EXPUNGE", uids)

    async def _run(self, verb: str, uids: Collection[int], *rest: Argument) -> None:
        for uid_set in arguments.uid_sets(uids, self._session._uids_per_command()):
            await self._session._connection.run(verb, uid_set, *rest)
