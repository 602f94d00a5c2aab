"""What stands in front of the processes: each request goes to the next one that is not out."""

import asyncio
import itertools

import httpx


class Balancer(httpx.AsyncBaseTransport):
    """`port_name` says which of their ports. The extension `via` asks for one process."""

    def __init__(self, processes, port_name):
        self.url = f"http://127.0.0.1:{getattr(processes[0], port_name)}"
        self._processes, self._port_name = processes, port_name
        self._turns, self._transport = itertools.count(), httpx.AsyncHTTPTransport()

    def choose(self):
        able = [it for it in self._processes if not it.is_out] or self._processes
        return able[next(self._turns) % len(able)]

    async def handle_async_request(self, request):
        via = request.extensions.get("via")
        process = via or self.choose()
        url = request.url.copy_with(port=getattr(process, self._port_name))
        passed_on = httpx.Request(
            request.method,
            url,
            headers=request.headers,
            stream=request.stream,
            extensions=request.extensions,
        )
        asking = asyncio.create_task(self._ask(passed_on))
        try:
            while not (await asyncio.wait([asking], timeout=1))[0]:
                if process.is_out and not via:
                    # The request stays with the process, which may act on it when it wakes.
                    raise httpx.ReadTimeout("The process has stopped answering.")
            return asking.result()
        finally:
            asking.cancel()

    async def _ask(self, request):
        answer = await self._transport.handle_async_request(request)
        try:
            body = b"".join([part async for part in answer.aiter_raw()])
        finally:
            await answer.aclose()
        return httpx.Response(answer.status_code, headers=answer.headers, content=body)

    async def aclose(self):
        await self._transport.aclose()
