import pytest

from tests.support.chats.matrix import MatrixChat
from tests.support.synapse import Front, shared_synapse


@pytest.fixture
def synapse(request):
    return shared_synapse(request.config)


@pytest.fixture
def ann(synapse):
    return synapse.register("ann")


@pytest.fixture
def bot(synapse):
    return synapse.register("bot")


@pytest.fixture
def chat(synapse, ann, bot, home):
    """A room of the test's own, with Ann alone in it and the bot invited."""
    room, people = ann.create_room(), [ann, *map(synapse.register, ("bo", "stranger"))]
    ann.invite(room, bot)
    with Front(synapse) as front:
        chat = MatrixChat(front, bot, people, [room, room])
        chat.join(home)
        yield chat
