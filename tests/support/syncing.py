"""Syncs a home with its mailbox, and says by subject what the store then holds."""

import re
import time
from email.utils import formatdate

from mailhold import clock
from mailhold.inbound.one_pass import Outcome, sync_once
from mailhold.message.incoming import RawMail, read_mail
from mailhold.store import events, locations, messages
from tests.support.mails import mail


def days_ago(days):
    return time.time() - days * 86400


def aged(subject, days, body="Hello", **options):
    """For `Dovecot.seed`, which takes the time of receipt from the Date."""
    return mail(body, subject=subject, headers={"Date": formatdate(days_ago(days))}, **options)


class Archive:
    """The home's first account goes through `imap`, a ScriptedImap. An agent has connected."""

    def __init__(self, home, imap):
        self.home, self.imap = home, imap
        home.configure(account={"imap": {"port": imap.port, "security": "none"}})
        home.store.write_now(events.register, "agent")

    async def sync(self, *, whole=False, fails=False):
        """One pass. Returns the first account's outcome."""
        outcomes = [Outcome(account) for account in self.home.settings.accounts]
        await sync_once(self.home.settings, self.home.store, outcomes, whole=whole)
        assert any(outcome.error for outcome in outcomes) == fails, outcomes[0].error
        return outcomes[0]

    def load(self, raw):
        """Store a mail as an import does."""
        loaded = [read_mail(RawMail(raw, None, clock.now()))]
        self.home.store.write_now(messages.add, "support", loaded, sent=False, on_server=False)

    def stored(self):
        return sorted(subject for (subject,) in self.home.tamper("SELECT subject FROM messages"))

    def handed(self):
        """What is owed to the agent, as often as it is owed."""
        query = """SELECT subject FROM deliveries JOIN events ON events.id = event_id
            JOIN messages USING (ref) WHERE consumer = 'agent'"""
        return sorted(subject for (subject,) in self.home.tamper(query))

    def passed_over(self):
        query = "SELECT subject, refusal FROM events JOIN messages USING (ref) WHERE refusal > ''"
        return dict(self.home.tamper(query))

    def mail(self, subject):
        [(ref,)] = self.home.tamper("SELECT ref FROM messages WHERE subject = ?", subject)
        return self.home.store.read_now(messages.get, ref)

    def whereabouts(self, subject):
        position = self.mail(subject).position
        return self.home.store.read_now(locations.whereabouts, [position])[position]

    def places(self, subject):
        return sorted((at.folder, at.uid) for at in self.whereabouts(subject).locations)

    def downloads(self):
        """The UID of each mail whose content was asked for, in order."""
        asked = (re.match(r"UID FETCH (\S+) .*BODY", command) for command in self.imap.commands)
        spans = [span.split(":") for found in asked if found for span in found[1].split(",")]
        return [uid for span in spans for uid in range(int(span[0]), int(span[-1]) + 1)]
