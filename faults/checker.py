"""Judges a campaign's record. It uses the standard library alone, and never reads the store.

A case is one incoming mail with its reply, or one new mail from the agent. Its number is in the
subject. The record's lines, by `what`:

delivered  the IMAP server took a mail: case, text
handed     the agent was given it: case, text
written    the agent or an edit made a mail: case, text, sender, recipients
accepted   mailhold said that it has the agent's mail, or the handler returned it: case
shown      the reviewer was shown a draft: case, draft, raw
clicked    the reviewer asked for something, whatever came of it: draft, action
confirmed  mailhold said that it did so: draft, action
doubted    the reviewer was shown a draft as `unknown`: draft
received   the SMTP server took a mail: sender, recipients, raw
listed     mailhold lists a draft at the end: case, draft, state
audited    `mailhold audit verify` was run at the end: ok, said
watching   a process began to wait for an account's mail (IMAP IDLE): process, account
addressed  a process named a recipient on an SMTP connection (RCPT): process, link
begun      it began to hand the mail over (DATA): process, link, to

With several processes there are also:

away       from now on these processes cannot reach the database: outage, processes
back       from now on they may again: outage
knocked    a door of a process that was away all the while was asked: process, door, answer
fell       a process was killed, frozen or cut off until its work should move: process, calm
rose       it was let go on: process
hurried    somebody tried to have a mail sent again while its sender was out: draft, action, agreed
"""

import email
import email.policy
import json
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

BREACHES = ("unapproved", "twice", "altered", "lost")
BREACHES += ("audit", "unfenced", "unsaid", "hasty", "unwatched")
# HTTP's and SMTP's ways to say "not now, try again".
_TRY_LATER = {"http": [503], "page": [503], "readyz": [503], "smtp": range(400, 500)}
_TAKES_BACK = ("undo", "reject", "edit")
_ON_ITS_WAY = ("approved", "sending", "sent")


def case_in(text):
    found = re.search(r"Case (\d+)", text)
    return found and int(found[1])


def check(lines):
    """For each kind of breach and for `unknown`, what was found, by case or draft."""
    lines, seen = list(lines), defaultdict(list)
    for position, line in enumerate(lines):
        seen[line["what"]].append({**line, "position": position})
    for line in seen["shown"] + seen["received"]:
        line["mail"] = email.message_from_bytes(
            line["raw"].encode("latin-1"), policy=email.policy.default
        )
        line["id"] = str(line["mail"]["Message-ID"])
    shown = {line["id"]: line for line in seen["shown"]}
    for line in seen["received"]:
        line["shown"] = shown.get(line["id"])
        line["case"] = case_in(str(line["mail"]["Subject"])) or line["id"]
    decisions = _grouped(seen["clicked"] + seen["confirmed"], "draft")
    return {
        "unapproved": dict(_unapproved(seen, decisions)),
        "twice": dict(_twice(seen)),
        "altered": dict(_altered(seen)),
        "lost": dict(_lost(seen, decisions)),
        "audit": {it["position"]: it["said"] for it in seen["audited"] if not it["ok"]},
        "unfenced": dict(_unfenced(lines)),
        "unsaid": {
            line["position"]: f"process {line['process']}'s {line['door']} said {line['answer']}"
            for line in seen["knocked"]
            if line["answer"] not in _TRY_LATER[line["door"]]
        },
        "hasty": {it["draft"]: f"{it['action']} worked" for it in seen["hurried"] if it["agreed"]},
        "unwatched": {
            f"{account} at {fall['at']}": "was not taken over"
            for fall, account, seconds in takeovers(lines)
            if seconds is None
        },
        "unknown": {
            line["draft"]: "left to a person"
            for line in seen["doubted"] + seen["listed"]
            if line.get("state", "unknown") == "unknown"
        },
    }


def _unapproved(seen, decisions):
    for got in seen["received"]:
        history = decisions[got["shown"]["draft"]] if got["shown"] else []
        if not _stands([line for line in history if line["position"] < got["position"]]):
            yield got["case"], "was sent while no approval stood"
        elif not _stands(history):
            yield got["case"], "was sent, and yet mailhold agreed to take the approval back"


def _stands(history):
    """An approval counts from the click, and until mailhold says that it is taken back."""
    stands = False
    for line in history:
        if (line["what"], line["action"]) == ("clicked", "approve"):
            stands = True
        elif line["what"] == "confirmed" and line["action"] in _TAKES_BACK:
            stands = False
    return stands


def _twice(seen):
    for case, count in Counter(got["case"] for got in seen["received"]).items():
        if count > 1:
            yield case, f"was sent {count} times"


def _altered(seen):
    delivered = {line["case"]: line["text"] for line in seen["delivered"]}
    for line in seen["handed"]:
        if _lines(line["text"]) != _lines(delivered.get(line["case"], line["text"])):
            yield line["case"], "reached the agent with another text"
    written = _grouped(seen["written"], "case")
    for got in seen["received"]:
        if not got["shown"]:
            continue
        body = got["mail"].get_body(("plain",))
        text = _lines(body.get_content() if body else "")
        envelope = (got["sender"], sorted(got["recipients"]))
        sources = [it for it in written[got["case"]] if text.startswith(_lines(it["text"]))]
        if _undated(got["raw"]) != _undated(got["shown"]["raw"]):
            yield got["case"], "differs from the bytes that the reviewer was shown"
        elif not sources:
            yield got["case"], "has a text that nobody wrote"
        elif envelope not in [(it["sender"], sorted(it["recipients"])) for it in sources]:
            yield got["case"], "has another envelope than it was written with"


def _lost(seen, decisions):
    handed = {line["case"] for line in seen["handed"]}
    for line in seen["delivered"]:
        if line["case"] not in handed:
            yield line["case"], "never reached the agent"
    listed = {line["draft"]: line for line in seen["listed"]}
    reviewed = {line["case"] for line in seen["shown"] if line["draft"] in listed}
    for line in seen["accepted"]:
        if line["case"] not in reviewed:
            yield line["case"], "was drafted, but its draft is gone or never came up for review"
    drafts = Counter(line["case"] for line in listed.values() if line["state"] != "superseded")
    for line in listed.values():
        if not drafts[line["case"]]:
            yield line["case"], "was edited, and the new draft is gone"
    arrived = {got["id"] for got in seen["received"]}
    for line in seen["shown"]:
        state = listed.get(line["draft"], {}).get("state")
        clicks = [it["action"] for it in decisions[line["draft"]] if it["what"] == "clicked"]
        is_owed = state in _ON_ITS_WAY or clicks[-1:] == ["approve"]
        if is_owed and state != "unknown" and line["id"] not in arrived:
            yield line["case"], f"was approved and never sent; it is {state or 'gone'}"


def _unfenced(lines):
    """Between RCPT and DATA lies a commit, so both cannot fall in one outage of the sender's."""
    outages, addressed_in = {}, {}
    for position, line in enumerate(lines):
        now = {name for name, processes in outages.items() if line.get("process") in processes}
        if line["what"] == "away":
            outages[line["outage"]] = line["processes"]
        elif line["what"] == "back":
            del outages[line["outage"]]
        elif line["what"] == "addressed":
            addressed_in[line["link"]] = now
        elif line["what"] == "begun" and now & addressed_in[line["link"]]:
            yield position, f"mail to {line['to']} set out while the database was away"


def takeovers(lines):
    """Each fall, each account that the process watched, and the seconds until another did.

    They are None if none did before the process rose again.
    """
    watchers, waiting = {}, {}
    for line in lines:
        if line["what"] == "fell":
            theirs = [account for account, by in watchers.items() if by == line["process"]]
            waiting = dict.fromkeys(theirs, line) | waiting
        elif line["what"] == "watching":
            account = line["account"]
            watchers[account] = line["process"]
            if account in waiting and waiting[account]["process"] != line["process"]:
                fall = waiting.pop(account)
                yield fall, account, line["at"] - fall["at"]
        elif line["what"] == "rose":
            for account in [a for a, fall in waiting.items() if fall["process"] == line["process"]]:
                yield waiting.pop(account), account, None
    yield from ((fall, account, None) for account, fall in waiting.items())


def _grouped(lines, key):
    groups = defaultdict(list)
    for line in sorted(lines, key=lambda line: line["position"]):
        groups[line[key]].append(line)
    return groups


def _lines(text):
    return text.replace("\r\n", "\n").strip()


def _undated(raw):
    head, blank, body = raw.partition("\r\n\r\n")
    return re.sub(r"(?m)^Date: [^\r\n]*", "Date:", head, count=1) + blank + body


def read(path):
    with Path(path).open() as file:
        return [json.loads(line) for line in file]


def judge(path):
    """Print what was found, and return the counts."""
    found = check(read(path))
    for kind in BREACHES:
        for case, what in list(found[kind].items())[:20]:
            print(f"{kind.upper()}: {case} {what}")
    return {kind: len(cases) for kind, cases in found.items()}


if __name__ == "__main__":
    counts = judge(sys.argv[1])
    print(json.dumps(counts))
    sys.exit(any(counts[kind] for kind in BREACHES))
