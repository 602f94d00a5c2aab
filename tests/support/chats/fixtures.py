import importlib

import pytest

CHANNELS = ["telegram", "slack", "discord", pytest.param("matrix", marks=pytest.mark.peers)]


def open_chat(name, request):
    return importlib.import_module(f"tests.support.chats.{name}").open_chat(request)


@pytest.fixture(params=CHANNELS)
async def any_chat(request):
    """Each service in turn, not yet in any home's settings."""
    async with open_chat(request.param, request) as chat:
        yield chat
        assert await chat.breaches() == []
