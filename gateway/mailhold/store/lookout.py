"""Lets hundreds wait for their own part of the store, at the cost of one read for each change."""

import asyncio
import contextlib
import contextvars
from collections.abc import Callable, Collection, Iterator, Mapping

from mailhold import tasks
from mailhold.store import Store, Tx

# For each of these keys, a value that changes whenever its waiter should look. None if left out.
Marks = Callable[[Tx, Collection[str]], Mapping[str, object]]

# A flood of changes is answered this often.
_REST_SECONDS = 0.02


class Post:
    """One waiter's place. Read the mark along with whatever it stands for, and then wait."""

    def __init__(self, key: str) -> None:
        self.key = key
        self._mark: object = None
        self._is_told = False
        self._woken = asyncio.Event()
        self._seen: object = None

    async def wait(self, seen: object, seconds: float | None = None) -> None:
        """Until the mark may be another than the one `seen`, or the time is up."""
        self._seen = seen
        self._woken.clear()
        if not (self._is_told and self._mark != seen):
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._woken.wait()
        self._is_told = False

    def tell(self, mark: object) -> None:
        self._mark, self._is_told = mark, True
        if mark != self._seen:
            self._woken.set()


class _Lookout:
    def __init__(self, store: Store, marks: Marks) -> None:
        self.posts: set[Post] = set()
        self._open = contextlib.ExitStack()
        changed = self._open.enter_context(store.changes.listen())
        # It outlasts the waiter that started it, so it takes nothing from that one's context.
        self._task = asyncio.create_task(
            self._keep(store, marks, changed), context=contextvars.Context()
        )

    def close(self) -> None:
        self._task.cancel()
        self._open.close()

    async def _keep(self, store: Store, marks: Marks, changed: asyncio.Event) -> None:
        while True:
            await tasks.wait(changed, None)
            posts = list(self.posts)
            keys = {post.key for post in posts}
            try:
                found = await store.read(marks, keys)
            except Exception as error:
                # Each looks for itself, and meets the error where it can be reported.
                found = dict.fromkeys(keys, error)
            for post in posts:
                post.tell(found.get(post.key))
            await asyncio.sleep(_REST_SECONDS)


_lookouts: dict[tuple[Store, Marks, asyncio.AbstractEventLoop], _Lookout] = {}


@contextlib.contextmanager
def posted(store: Store, marks: Marks, key: str) -> Iterator[Post]:
    shared_by = (store, marks, asyncio.get_running_loop())
    if (lookout := _lookouts.get(shared_by)) is None:
        lookout = _lookouts[shared_by] = _Lookout(store, marks)
    lookout.posts.add(post := Post(key))
    try:
        yield post
    finally:
        lookout.posts.remove(post)
        if not lookout.posts:
            _lookouts.pop(shared_by).close()
