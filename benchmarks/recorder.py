"""The handler of both contenders: it notes when each mail came. Standard library only.

Run as a script under Hermes Agent's Python, it starts Hermes' own email adapter with that handler.
"""

import asyncio
import os
import time
from pathlib import Path

_log = Path(os.environ["BENCHMARK_LOG"]).open("a", buffering=1)  # noqa: SIM115


async def note(event):
    _log.write(f"{time.time()} {event.message_id}\n")


async def run_hermes():
    from gateway.config import PlatformConfig
    from plugins.platforms.email.adapter import EmailAdapter

    adapter = EmailAdapter(PlatformConfig(enabled=True))
    adapter.set_message_handler(note)
    if not await adapter.connect():
        raise SystemExit("Hermes' adapter did not connect")
    Path(os.environ["HERMES_HOME"], "ready").touch()
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(run_hermes())
