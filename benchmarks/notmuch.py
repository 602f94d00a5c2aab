"""The archive's peer: mbsync copies the mailbox into a Maildir, and notmuch indexes it."""

import os
import subprocess

_MBSYNC = """\
IMAPStore remote
Host {server.host}
Port {server.imap_port}
User {user}
Pass {server.password}
SSLType None
AuthMechs LOGIN

MaildirStore local
Path {mail}/
Inbox {mail}/INBOX
SubFolders Verbatim

Channel all
Far :remote:
Near :local:
Patterns INBOX Sent
Create Near
Sync Pull
SyncState *
"""


class Peer:
    def __init__(self, server, user, folder):
        self._folder, mail = folder, folder / "mail"
        self.index = mail / ".notmuch"
        mail.mkdir()
        (folder / "mbsyncrc").write_text(_MBSYNC.format(server=server, user=user, mail=mail))
        (folder / "notmuchrc").write_text(
            f"[database]\npath={mail}\n[new]\nignore=.mbsyncstate;.uidvalidity\n"
        )

    def sync(self):
        self._run("mbsync", "-q", "-c", self._folder / "mbsyncrc", "all")
        self._run("notmuch", "new", "--quiet")

    def search(self, query):
        return self._run("notmuch", "search", "--limit=20", query).splitlines()

    def count(self):
        return int(self._run("notmuch", "count", "*"))

    def _run(self, *command):
        config = {"HOME": str(self._folder), "NOTMUCH_CONFIG": str(self._folder / "notmuchrc")}
        return subprocess.run(
            command, env=os.environ | config, check=True, capture_output=True, text=True
        ).stdout
