import os
import platform
from pathlib import Path

import pytest

from mailhold.operations.memory import give_back


def resident_megabytes():
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
def test_memory_that_was_freed_between_live_blocks_goes_back():
    blocks = [b"x" * (50_000 + number) for number in range(2000)]
    del blocks[::2]
    before = resident_megabytes()
    give_back()
    assert resident_megabytes() < before - 30
