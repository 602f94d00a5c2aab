"""The handler inside the service. It asks the campaign for each reply, as it would ask a model."""

import asyncio
import contextlib
import json
import os
import threading
import time

# Under libfaketime 0.9.10, Python's time.sleep fails with EINVAL. This wait is as good.
if "FAKETIME_TIMESTAMP_FILE" in os.environ:
    time.sleep = lambda seconds: threading.Event().wait(seconds)


async def reply(event):
    port = int(os.environ["CAMPAIGN_AGENT_PORT"])
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    with contextlib.closing(writer):
        mail = {"account": event.account, "subject": event.subject, "text": event.text}
        mail |= {"sender": event.sender, "pid": os.getpid()}
        writer.write(json.dumps(mail).encode() + b"\n")
        return json.loads(await reader.readline())
