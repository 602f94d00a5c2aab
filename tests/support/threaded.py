"""A loopback server with an event loop of its own, usable from sync and async tests alike."""

import asyncio
import threading


class ThreadedServer:
    """A context manager. Subclasses give `_listen()` and `_hang_up()`, which run on its loop."""

    host = "127.0.0.1"

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._server = self._run(self._listen())
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    def __exit__(self, *_):
        self._run(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def cut(self):
        """Drop every open connection. New ones are still accepted."""
        self._call(self._hang_up)

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(timeout=20)

    def _call(self, function):
        async def call():
            function()

        if threading.current_thread() is self._thread:
            function()
        else:
            self._run(call())

    async def _stop(self):
        self._server.close()
        while True:
            self._hang_up()
            await asyncio.sleep(0)
            tasks = asyncio.all_tasks() - {asyncio.current_task()}
            if not tasks:
                return
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
