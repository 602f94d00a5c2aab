"""The jobs that the dossiers' settings turn on."""

from functools import partial

from mailhold import jobs
from mailhold.config import Settings
from mailhold.followups import export
from mailhold.followups.dossiers import suggesting
from mailhold.model import Models
from mailhold.store import Store


def dossier_jobs(settings: Settings, store: Store) -> list[jobs.Job]:
    scheduled = []
    if vault := settings.dossiers.export_to:
        write = partial(export.export_on_schedule, settings, store, vault)
        scheduled.append(jobs.Job(export.JOB, jobs.every(minutes=15), write))
    if settings.dossiers.suggest:
        ask = partial(suggesting.suggest, settings, store, Models(settings.models))
        scheduled.append(jobs.Job(suggesting.JOB, jobs.every(hours=1), ask))
    return scheduled
