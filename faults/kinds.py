"""The faults. Each runs until it has cleared, and says whether it was seen to take effect."""

import asyncio
import contextlib
import imaplib
import time
from datetime import datetime
from functools import partial

from faults.office import wait_for
from faults.tap import IMAP_STAGES, SMTP_STAGES
from tests.support.dovecot import Mailbox
from tests.support.telegram_rules import ApiError

# How long a fault waits for something to hit.
FAULT_PATIENCE = 45
_NEW_CONNECTION = ("greeting", "login", "examine")
# Seconds. Twice the largest is less than a draft's life, so that none expires.
_JUMPS = (90, 3600, 30 * 3600)


async def _on_the_wire(protocol, name, how, scene, account):
    tap = getattr(account, protocol)
    stage = (IMAP_STAGES if protocol == "imap" else SMTP_STAGES)[name]
    with tap.trap(stage, scene.dice.choice(stage.sides)) as trap:
        if not await sprung(trap, partial(_lure, scene.office, account, protocol, name)):
            return False
    if how == "silence":
        scene.silenced.append((account, trap.link))
        return True
    if how == "stall":
        scene.stalled(f"{protocol} {name}")
        await asyncio.sleep(scene.dice.uniform(0.5, 2.5))
    if how == "stall" and scene.dice.random() < 0.5:
        trap.link.flowing.set()
    else:
        trap.link.cut()
    return True


async def sprung(trap, lure):
    async def keep_luring():
        while True:
            await asyncio.shield(asyncio.ensure_future(lure()))
            await asyncio.sleep(3)

    luring = asyncio.create_task(keep_luring())
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(trap.sprung.wait(), FAULT_PATIENCE)
    luring.cancel()
    return trap.sprung.is_set()


async def _lure(office, account, protocol, stage):
    """Give mailhold a reason to reach the stage, unless it has one: more would only slow it."""
    if protocol == "smtp" or stage == "append":
        async with account.lure_lock:
            under_way = [*office.traffic.unreviewed.values(), *office.reviewer.leaving.values()]
            if not any(case.account is account for case in under_way):
                await office.traffic.draft_by_http(account, "page")
    elif stage in _NEW_CONNECTION:
        account.imap.cut()
    else:
        await office.traffic.deliver(account)


async def _new_uidvalidity(scene, account):
    mailbox = Mailbox(scene.office.dovecot, account.address)

    def uidvalidity():
        with mailbox.client() as imap:
            return imap.status("INBOX", "(UIDVALIDITY)")[1]

    def renumber():
        before = uidvalidity()
        mailbox.reset_uidvalidity()
        return uidvalidity() != before

    await asyncio.sleep(scene.dice.uniform(0, 2))
    async with scene.dovecot_lock, account.maildir_lock:
        with contextlib.suppress(OSError, imaplib.IMAP4.error):
            return await asyncio.to_thread(renumber)
    return False


async def _kill(scene):
    await scene.bad_moment()
    async with scene.process_lock:
        return scene.office.service.kill()


async def _full_disk(scene):
    office = scene.office
    await scene.bad_moment()
    async with scene.process_lock:
        await wait_for(office.service.readiness, FAULT_PATIENCE)
        office.service.set_disk_full(True)
        answer = await office.traffic.draft_by_http(office.accounts[0], tries=1)
        await asyncio.sleep(scene.dice.uniform(0.5, 3))
        office.service.set_disk_full(False)
    return answer is not None and answer.is_server_error


async def _clock_jump(sign, scene):
    """Away and back again. The time on a new draft shows that the service saw it."""
    office, offset = scene.office, sign * scene.dice.choice(_JUMPS)
    process = scene.dice.choice(office.service.processes)

    async def shows(wanted):
        answer = await office.traffic.draft_by_http(office.accounts[0], "page", 1, process)
        if answer and answer.is_success:
            shown = datetime.fromisoformat(answer.json()["created_at"]).timestamp()
            if abs(shown - time.time() - wanted) < 30:
                return True
        await asyncio.sleep(0.7)
        return False

    async with scene.clock_lock:
        process.set_clock(offset)
        await asyncio.sleep(1)
        took_effect = await wait_for(partial(shows, offset), FAULT_PATIENCE)
        await asyncio.sleep(scene.dice.uniform(0.5, 2))
        process.set_clock(0)
    return took_effect


async def _dovecot_restart(scene):
    office = scene.office
    await scene.bad_moment()
    async with scene.dovecot_lock:
        was_in_use = await wait_for(
            lambda: any(a.imap.links for a in office.accounts), FAULT_PATIENCE
        )
        await asyncio.to_thread(office.dovecot.stop)
        await asyncio.sleep(scene.dice.uniform(0, 2))
        await asyncio.to_thread(office.dovecot.start)
    return was_in_use


async def _chat_down(scene):
    chat = scene.office.chat
    await asyncio.sleep(scene.dice.uniform(0, 2))
    # It hangs up, or answers with an error, or does what was asked and loses the answer.
    ways = ({}, {"error": ApiError(502, "Bad Gateway", is_json=False)}, {"afterwards": True})
    fault = chat.fail(**scene.dice.choice(ways))
    chat.cut()
    await wait_for(lambda: fault.reached, FAULT_PATIENCE)
    await asyncio.sleep(scene.dice.uniform(1, 3))
    fault.release()
    return fault.reached > 0


def _wire_faults(protocol, stages, *hows):
    return {
        f"{protocol} {how} at {name}": partial(_on_the_wire, protocol, name, how)
        for how in hows
        for name in stages
    }


# These hit one account.
INCOMING = _wire_faults("imap", IMAP_STAGES, "cut", "stall") | {"new UIDVALIDITY": _new_uidvalidity}
OUTGOING = _wire_faults("smtp", SMTP_STAGES, "cut", "stall")
SILENCES = _wire_faults("imap", IMAP_STAGES, "silence") | _wire_faults(
    "smtp", SMTP_STAGES, "silence"
)
# These hit all accounts.
GENERAL = {
    "kill -9": _kill,
    "full disk": _full_disk,
    "clock ahead": partial(_clock_jump, 1),
    "clock behind": partial(_clock_jump, -1),
    "Dovecot restart": _dovecot_restart,
    "chat down": _chat_down,
}
