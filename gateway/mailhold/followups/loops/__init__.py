"""Open loops: mail that needs a reply, mail that waits for one, and promises.

These only read. What the owner may change is in `decisions`.
"""

from mailhold.followups.loops.listing import as_json, history, open_loops, suggestions
from mailhold.followups.loops.syncs import blind_spots, freshness, is_stale
from mailhold.followups.loops.upkeep import catch_up, keep_current

__all__ = [
    "as_json",
    "blind_spots",
    "catch_up",
    "freshness",
    "history",
    "is_stale",
    "keep_current",
    "open_loops",
    "suggestions",
]
