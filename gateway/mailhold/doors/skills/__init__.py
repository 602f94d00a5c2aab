"""Skills for coding agents. Each folder here that has a SKILL.md is one, and is installed."""

from dataclasses import dataclass

ROUND = "mailhold-round"


@dataclass(frozen=True, slots=True)
class Tool:
    # Where it looks for skills, from its runtime home.
    folder: str
    # How a prompt calls a skill.
    call: str


TOOLS = {
    "claude": Tool("skills", "/{}"),
    "codex": Tool("skills", "${}"),
    "gemini": Tool(".gemini/skills", "Use the skill {}."),
}
