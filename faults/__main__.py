"""Drives the installed service under faults, and judges what was seen of it. Linux only."""

import argparse
import asyncio
import json
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from faults.campaign import PATIENCE, Campaign
from faults.checker import BREACHES, judge
from faults.office import open_office
from faults.service import find_faketime
from tests.support import dovecot_server

TARGET_SECONDS = 30


async def run(folder, faults, seed):
    async with open_office(folder, seed, movable_clock=True) as office:
        campaign = Campaign(office, seed)
        await campaign.run(faults)
        await office.finish(PATIENCE)
    return office, campaign


def main():
    parser = argparse.ArgumentParser(prog="python -m faults", description=__doc__)
    parser.add_argument("--faults", type=int, default=100, help="how many must take effect")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", action="store_true", help="keep the record, log and store")
    options = parser.parse_args()
    if options.faults < 1:
        parser.error("--faults must be at least 1")
    if not (find_faketime() and dovecot_server.find_program()):
        parser.error(f"it needs Dovecot and libfaketime: {dovecot_server.INSTALL} libfaketime")
    began, folder = time.monotonic(), Path(tempfile.mkdtemp(prefix="faults-"))
    office, campaign = asyncio.run(run(folder, options.faults, options.seed))

    print(f"\nFaults that took effect ({campaign.misses} more hit nothing):")
    for kind, count in sorted(campaign.counts.items()):
        print(f"  {kind:<28}{count:5}")
    print("The reviewer:", ", ".join(f"{n} {what}" for what, n in office.reviewer.done.items()))
    worst, _, number = max(campaign.recoveries, default=(0, "", 0))
    median = statistics.median([seconds for seconds, *_ in campaign.recoveries] or [0])
    print(
        f"Mail flowed again after {median:.1f} s at the median, and {worst:.1f} s at worst (round "
        f"{number}). The target of {TARGET_SECONDS} s is "
        f"{'met' if worst <= TARGET_SECONDS else 'MISSED'}."
    )
    found = judge(office.record.path)
    counts = {"faults": campaign.counts.total(), "mails": office.traffic.mails, **found}
    counts |= {"sent": len(office.reviewer.sent), "kinds": len(campaign.counts)}
    counts |= {"crashes": office.service.crashes, "worst_recovery_seconds": round(worst, 1)}
    is_cut_short = counts["faults"] < options.faults or worst >= PATIENCE
    has_failed = is_cut_short or any(found[kind] for kind in BREACHES)
    if is_cut_short:
        print("The campaign was cut short: mail stopped flowing, or faults had no effect.")
    if has_failed or options.keep:
        print(f"The record, the log and the store are in {folder}")
    else:
        shutil.rmtree(folder)
    print(json.dumps(counts | {"seconds": round(time.monotonic() - began)}))
    return has_failed


if __name__ == "__main__":
    sys.exit(main())
