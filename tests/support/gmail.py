"""Gmail's IMAP extension on top of Dovecot. Copies with one Message-ID stand for its labels."""

import hashlib
import re

from tests.support.scripted_imap import ScriptedImap

_ASKED = b"X-GM-MSGID X-GM-LABELS"
_STAND_IN = b"BODY.PEEK[HEADER.FIELDS (MESSAGE-ID X-LABELS)]"


class GmailImap(ScriptedImap):
    """A mail's X-Labels header gives its labels. Ids have the highest of 64 bits set."""

    def __init__(self, target_port):
        super().__init__(target_port)
        self.rewrite(rb"(CAPABILITY IMAP4rev1)", rb"\1 X-GM-EXT-1")
        self.rewrite(rb"\A(\* LIST [^\r]*)\\Archive", rb"\1\\All")
        self.rewrite(rb"BODY\[HEADER\.FIELDS \(MESSAGE-ID X-LABELS\)\] (.*)\)\r\n\Z", _gmails_items)

    async def _from_client(self, link, reader):
        async for line in super()._from_client(link, reader):
            yield line.replace(_ASKED, _STAND_IN)


def _gmails_items(found):
    fields = dict(re.findall(rb"([\w-]+): (.*)\r", found[1]))
    number = int.from_bytes(hashlib.sha256(fields[b"Message-ID"]).digest()[:8]) | 2**63
    return b"X-GM-MSGID %d X-GM-LABELS (%b))\r\n" % (number, fields.get(b"X-Labels", b""))
