"""The child of `parsers.py`: reads batches of raw mail on stdin and answers on stdout."""

import os
import pickle
import signal
import sys

from mailhold.message.incoming import read_mail


def main() -> None:
    # Ctrl-C reaches the whole process group. This ends when its parent closes the pipe.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(10)
    while True:
        try:
            batch = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        pickle.dump([read_mail(source) for source in batch], sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
