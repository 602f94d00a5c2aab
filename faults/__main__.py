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
from faults.checker import BREACHES, judge, read, takeovers
from faults.cluster_campaign import EACH_KIND_ONCE, ClusterCampaign
from faults.office import open_office
from faults.service import find_faketime
from tests.support import dovecot_server, postgres

TARGET_SECONDS = 30
TAKEOVER_SECONDS = 15


async def run(folder, faults, seed, processes):
    async with open_office(folder, seed, movable_clock=True, processes=processes) as office:
        campaign = (Campaign if processes == 1 else ClusterCampaign)(office, seed)
        await campaign.run(faults)
        await office.finish(PATIENCE)
    return office, campaign


def report_takeovers(path):
    found = [(fall, seconds) for fall, _, seconds in takeovers(read(path)) if seconds is not None]
    if not (calm := [seconds for fall, seconds in found if fall["calm"]]):
        return {}
    print(
        f"A fallen process's accounts were watched again after {statistics.median(calm):.1f} s at "
        f"the median, and {max(calm):.1f} s at worst. The target of {TAKEOVER_SECONDS} s is "
        f"{'met' if max(calm) <= TAKEOVER_SECONDS else 'MISSED'}. Counting rounds with a second "
        f"fall or IMAP faults, the worst was {max(seconds for _, seconds in found):.1f} s."
    )
    return {"worst_takeover_seconds": round(max(calm), 1)}


def main():
    parser = argparse.ArgumentParser(prog="python -m faults", description=__doc__)
    parser.add_argument("--faults", type=int, help="how many must take effect")
    parser.add_argument("--processes", type=int, default=1, help="3 or more share a PostgreSQL")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", action="store_true", help="keep the record, log and store")
    options = parser.parse_args()
    if options.processes != 1 and options.processes < 3:
        parser.error("--processes must be 1, or at least 3, since two may be out at once")
    if options.processes > 1 and not postgres.find_programs():
        parser.error(f"several processes need PostgreSQL: {postgres.INSTALL}")
    if options.faults is None:
        options.faults = 100 if options.processes == 1 else EACH_KIND_ONCE
    if options.faults < 1:
        parser.error("--faults must be at least 1")
    if not (find_faketime() and dovecot_server.find_program()):
        parser.error(f"it needs Dovecot and libfaketime: {dovecot_server.INSTALL} libfaketime")
    began, folder = time.monotonic(), Path(tempfile.mkdtemp(prefix="faults-"))
    office, campaign = asyncio.run(run(folder, options.faults, options.seed, options.processes))

    print(f"\nFaults that took effect ({campaign.misses} more hit nothing):")
    for kind, count in sorted(campaign.counts.items()):
        print(f"  {kind:<52}{count:5}")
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
    counts |= report_takeovers(office.record.path)
    is_cut_short = counts["faults"] < options.faults or worst >= PATIENCE
    has_failed = is_cut_short or counts["crashes"] > 0 or any(found[kind] for kind in BREACHES)
    if is_cut_short:
        print("The campaign was cut short: mail stopped flowing, or faults had no effect.")
    if has_failed or options.keep:
        print(f"The record, the logs and any SQLite store are in {folder}")
    else:
        shutil.rmtree(folder)
    print(json.dumps(counts | {"seconds": round(time.monotonic() - began)}))
    return has_failed


if __name__ == "__main__":
    sys.exit(main())
