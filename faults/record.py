"""What the servers and clients saw, one JSON line each, in the order in which it happened."""

import json
import threading
import time


class Record:
    def __init__(self, path):
        self.path = path
        self._file = path.open("w", buffering=1)
        self._mutex = threading.Lock()

    def note(self, what, **facts):
        """Bytes are kept as Latin-1, which loses none."""
        line = json.dumps(
            {"what": what, "at": time.time(), **facts}, default=lambda raw: raw.decode("latin-1")
        )
        with self._mutex:
            self._file.write(line + "\n")

    def close(self):
        self._file.close()
