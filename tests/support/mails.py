"""Ordinary mail for tests."""

import uuid
from email.header import Header
from email.utils import formatdate


def mail(
    body="Hello",
    *,
    sender="pat@customer.test",
    to="support@example.test",
    subject="Question",
    message_id=None,
    headers=None,
):
    """A plain-text mail with CRLF line ends.

    `headers` are written as given and replace those of the same name. A list repeats a header,
    and None leaves it out.
    """
    given = headers or {}
    usual = {
        "From": sender,
        "To": to,
        "Subject": subject if subject.isascii() else Header(subject, "utf-8").encode(),
        "Date": formatdate(usegmt=True),
        "Message-ID": message_id or f"<{uuid.uuid4().hex}@customer.test>",
        "MIME-Version": "1.0",
        "Content-Type": "text/plain; charset=utf-8",
        "Content-Transfer-Encoding": None if body.isascii() else "8bit",
    }
    replaced = {name.lower() for name in given}
    fields = given | {name: value for name, value in usual.items() if name.lower() not in replaced}
    head = "".join(
        f"{name}: {value}\n"
        for name, values in fields.items()
        for value in (values if isinstance(values, list) else [values])
        if value is not None
    )
    text = f"{head}\n{body}".replace("\r\n", "\n").removesuffix("\n") + "\n"
    return text.replace("\n", "\r\n").encode()
