"""The command line, one file a noun.

`--help` has to be quick, so the files that define commands import the rest of mailhold, and Rich,
only inside those commands.
"""

import atexit
import gc
import sys
from collections.abc import Sequence

from mailhold.cli import signals


def main(arguments: Sequence[str] | None = None) -> None:
    # At the default of 700, collecting takes a tenth of start-up and frees next to nothing.
    gc.set_threshold(10_000)
    # Python's last collection would take longer than most commands do.
    atexit.register(gc.freeze)
    try:
        # What a signal means depends on the command, which is not known yet.
        signals.hold()
        try:
            from mailhold.cli.root import dispatch

            dispatch(arguments)
        finally:
            signals.release()
    except KeyboardInterrupt:
        sys.exit(130)
