"""Taking and printing figures."""

import contextlib
import os
import statistics
import time
from pathlib import Path


def timed(action, times):
    seconds = []
    for _ in range(times):
        began = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - began)
    return seconds


def show(label, seconds):
    median, most = statistics.median(seconds) * 1000, max(seconds) * 1000
    print(
        f"  {label:<34} median {median:7,.0f} ms   max {most:7,.0f} ms   n={len(seconds)}",
        flush=True,
    )


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def megabytes_in(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 2**20


def resident_megabytes(pid):
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def peak_megabytes(process):
    """Waits for the process, and sums its resident memory and its children's all the while."""
    peak = 0
    while process.poll() is None:
        with contextlib.suppress(OSError):
            lists = Path(f"/proc/{process.pid}/task").glob("*/children")
            children = [pid for path in lists for pid in path.read_text().split()]
            peak = max(peak, sum(map(resident_megabytes, [process.pid, *children])))
        time.sleep(0.05)
    assert process.returncode == 0
    return peak
