"""One user's mailbox on a private Dovecot, handled as its owner's mail program would."""

import contextlib
import imaplib
import re
import socket
import uuid

from tests.support.dovecot_server import Dovecot, imap_utf7

__all__ = ["Dovecot", "Mailbox"]


class Mailbox:
    """A fresh user, unless `address` names one. Folder names are given decoded."""

    def __init__(self, server, address=None):
        self.server = server
        self.address = address or f"user-{uuid.uuid4().hex[:12]}@example.test"
        self.password = server.password

    def deliver(self, raw, sender="sender@example.test"):
        """Deliver to INBOX over LMTP. Dovecot adds trace headers on top."""
        self.server.deliver(self.address, raw, sender)

    def append(self, raw, folder="INBOX", flags=(), received_at=None):
        """Store these exact bytes, making the folder if need be, and return the UID."""
        with self.client() as imap:
            imap.create(_name(folder))
            done = _ok(imap.append(_name(folder), f"({' '.join(flags)})", received_at, raw))
        return int(re.search(rb"APPENDUID \d+ (\d+)", done[0])[1])

    def deliver_all(self, raws):
        """Put mails in INBOX in one transaction, so that they all appear at once, in order."""
        literals = b"".join(b" {%d+}\r\n%b" % (len(raw), raw) for raw in raws)
        with self.client() as imap:
            imap.send(b"all APPEND INBOX%b\r\n" % literals)
            while (line := imap.readline()).startswith(b"*"):
                pass
        assert line.startswith(b"all OK"), line

    def messages(self, folder="INBOX"):
        """Each mail as `(raw, flags)`, oldest first. Flags are a set such as `{"\\\\Seen"}`."""
        with self.client() as imap:
            if _ok(imap.select(_name(folder), readonly=True)) == [b"0"]:
                return []
            parts = _ok(imap.fetch("1:*", "(FLAGS BODY.PEEK[])"))
        return [
            (part[1], {flag.decode() for flag in imaplib.ParseFlags(part[0])} - {"\\Recent"})
            for part in parts
            if isinstance(part, tuple)
        ]

    def move(self, uids, source, target):
        """`uids` is one UID or an IMAP set such as "1:*". The target is made if need be."""
        with self.client() as imap:
            imap.create(_name(target))
            _ok(imap.select(_name(source)))
            _ok(imap.uid("MOVE", str(uids), _name(target)))

    def set_flags(self, uids, flags, folder="INBOX"):
        """Replace the flags. Mail that is given \\Deleted is expunged."""
        with self.client() as imap:
            _ok(imap.select(_name(folder)))
            _ok(imap.uid("STORE", str(uids), "FLAGS", f"({' '.join(flags)})"))
            _ok(imap.expunge())

    def reset_uidvalidity(self, folder="INBOX"):
        """Renumber the folder from 1 under a new UIDVALIDITY, as a rebuilt server would.

        Dovecot ends a session that has the folder open when it next looks at it.
        """
        with self.client() as imap:
            _ok(imap.select(_name(folder), readonly=True))
            old = int(imap.response("UIDVALIDITY")[1][0])
        maildir = self.server.maildir(self.address, folder)
        uid_list = maildir / "dovecot-uidlist"
        known = uid_list.read_text().splitlines()[1:]
        present = {path.name.partition(":")[0] for path in maildir.glob("[cn][ue][rw]/*")}
        names = [line.partition(":")[2].partition(":")[0] for line in known]
        rows = [
            f"{uid} :{name}\n" for uid, name in enumerate(filter(present.__contains__, names), 1)
        ]
        staged = maildir / "tmp" / "uidlist"
        staged.write_text(f"3 V{old + 1000} N{len(rows) + 1}\n{''.join(rows)}")
        self.server.hand_over(staged)
        staged.replace(uid_list)
        for index in maildir.glob("dovecot.index*"):
            index.unlink(missing_ok=True)
        for index in self.server.maildir(self.address).glob("dovecot.list.index*"):
            index.unlink(missing_ok=True)

    def logins(self):
        """How often this user has logged in, leaving out this class's own logins."""
        return len(
            re.findall(
                rf"Login: user=<{re.escape(self.address)}>, method=(?!LOGIN)", self.server.log()
            )
        )

    @contextlib.contextmanager
    def client(self):
        """A logged-in `imaplib` client, for anything else that an owner might do."""
        with imaplib.IMAP4(self.server.host, self.server.imap_port, timeout=60) as imap:
            imap.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            # The LOGIN mechanism marks these logins in the server's log: mailhold never uses it.
            answers = iter([self.address, self.password])
            imap.authenticate("LOGIN", lambda _: next(answers))
            yield imap


def _name(folder):
    return '"{}"'.format(re.sub(r'["\\]', r"\\\g<0>", imap_utf7(folder)))


def _ok(result):
    status, data = result
    assert status == "OK", data
    return data
