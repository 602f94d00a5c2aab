"""The durable feed of mail and feedback. An event comes again until it is acknowledged."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Path, Query
from pydantic import BaseModel, Field
from starlette.requests import ClientDisconnect, Request

from mailhold import tasks
from mailhold.agent.events import Event
from mailhold.doors.http.guard import Caller
from mailhold.doors.http.shapes import LARGEST_NUMBER, Asked

router = APIRouter(prefix="/v1/events", tags=["events"])

EventId = Annotated[int, Path(ge=1, le=LARGEST_NUMBER)]
_FEEDBACK = "Also requests for changes or for a nudge, and rejections, told apart by `kind`."


class Events(BaseModel):
    events: list[Event]


class Take(Asked):
    limit: Annotated[int, Field(ge=1, le=200)] = 1
    wait: Annotated[float, Field(ge=0, le=60, description="Seconds to wait for an event.")] = 0
    restart: Annotated[bool, Field(description="First put back what this agent has taken.")] = False
    feedback: Annotated[bool, Field(description=_FEEDBACK)] = False


class Acknowledgement(Asked):
    note: Annotated[str | None, Field(description="For the reviewer.")] = None


class Failure(Asked):
    reason: Annotated[str | None, Field(description="For the reviewer.")] = None


@router.get("")
async def list_events(
    agent: Caller,
    after: Annotated[int, Query(ge=0, le=LARGEST_NUMBER, description="The last id seen.")] = 0,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
    feedback: Annotated[bool, Query(description=_FEEDBACK)] = False,
) -> Events:
    """All that is not acknowledged, oldest first."""
    return Events(events=await agent.events.waiting(after, limit, with_feedback=feedback))


@router.post("/take")
async def take_events(agent: Caller, request: Request, asked: Take | None = None) -> Events:
    """Start on the oldest event of each thread. The thread's next waits until it is settled."""
    asked = asked or Take()
    taking = asyncio.create_task(
        agent.events.take(
            asked.limit, asked.wait, restart=asked.restart, with_feedback=asked.feedback
        )
    )
    # An event taken for a caller that has gone would lie until its time ran out.
    hanging_up = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([taking, hanging_up], return_when=asyncio.FIRST_COMPLETED)
        if not taking.done():
            raise ClientDisconnect
        return Events(events=taking.result())
    finally:
        await tasks.cancel([taking, hanging_up])


@router.post("/{event_id}/ack", status_code=204)
async def acknowledge_event(
    agent: Caller, event_id: EventId, asked: Acknowledgement | None = None
) -> None:
    """The event is dealt with, with a draft or without."""
    await agent.events.acknowledge(event_id, asked.note if asked else None)


@router.post("/{event_id}/fail", status_code=204)
async def fail_event(agent: Caller, event_id: EventId, asked: Failure | None = None) -> None:
    """It comes again later, and in the end is set aside and shown to the reviewer."""
    await agent.events.fail(event_id, asked.reason if asked else None)
