import pytest

from mailhold.approvals import slack
from mailhold.approvals.chat.visitor import Visitor
from tests.support.chats.slack import open_chat


@pytest.fixture
async def unjoined(request):
    async with open_chat(request) as chat:
        yield chat
        assert await chat.breaches() == []


@pytest.fixture
def server(unjoined):
    return unjoined.server


@pytest.fixture
def chat(unjoined, home):
    unjoined.join(home)
    return unjoined


@pytest.fixture
def visitor(tmp_path):
    return Visitor(tmp_path)


@pytest.fixture
def connect(home, chat, visitor):
    def connect(**changes):
        home.configure(approvals={"slack": changes})
        return slack.connect(home.settings.approvals.slack, visitor)

    return connect


@pytest.fixture
async def room(connect, unjoined):
    async with connect() as connection:
        yield (await connection.room(unjoined.place)).chat
