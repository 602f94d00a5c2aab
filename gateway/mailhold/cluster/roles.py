"""What a process may be asked to do."""

import re
from enum import StrEnum

from mailhold.errors import SettingsError


class Role(StrEnum):
    INBOUND = "inbound"
    DOORS = "doors"
    APPROVALS = "approvals"
    COURIER = "courier"
    JOBS = "jobs"


EVERY_ROLE = frozenset(Role)
WITHOUT = {
    Role.INBOUND: "no mail is read",
    Role.DOORS: "agents cannot reach mailhold",
    Role.APPROVALS: "there is no review page, and no chat gets cards",
    Role.COURIER: "approved mail waits",
    Role.JOBS: "no scheduled job runs, and no alert is raised",
}


def parse_roles(text: str) -> frozenset[Role]:
    names = re.findall(r"[^,\s]+", text.lower())
    unknown = [name for name in names if name not in EVERY_ROLE]
    if unknown or not names:
        problem = f"has no role {unknown[0]!r}" if unknown else "is empty"
        raise SettingsError(f"--roles {problem}. Name some of {','.join(Role)}, or leave it out.")
    return frozenset(map(Role, names))
