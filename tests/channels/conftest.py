import pytest


@pytest.fixture
def chat(any_chat, home):
    any_chat.join(home)
    return any_chat
