"""All that bears on one project, person or domain. What changes a project is in `assigning`."""

from mailhold.followups.dossiers.projects import list_projects
from mailhold.followups.dossiers.reading import Ambiguous, read_dossier
from mailhold.followups.dossiers.shapes import Dossier, Person, Suggestion, Thread
from mailhold.followups.dossiers.suggested import suggestions

__all__ = [
    "Ambiguous",
    "Dossier",
    "Person",
    "Suggestion",
    "Thread",
    "list_projects",
    "read_dossier",
    "suggestions",
]
