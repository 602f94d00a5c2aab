"""The work behind `mailhold init` and `mailhold hermes install`."""
