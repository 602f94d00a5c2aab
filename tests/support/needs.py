"""What a test does when a program that it needs is not installed."""

import os

import pytest


def missing(what, how_to_install):
    """Skip the test, or fail it in CI, where a skip would hide a broken set-up."""
    message = f"{what} is not installed. To run this test: {how_to_install}"
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(message, pytrace=False)
    pytest.skip(message)
