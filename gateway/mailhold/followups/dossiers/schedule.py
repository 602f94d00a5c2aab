"""The jobs that the dossiers' settings turn on."""

from functools import partial

import structlog

from mailhold import jobs
from mailhold.config import Settings
from mailhold.followups import export
from mailhold.followups.dossiers import suggesting
from mailhold.model import Models
from mailhold.store import Store

log = structlog.get_logger()


def dossier_jobs(settings: Settings, store: Store) -> list[jobs.Job]:
    scheduled = []
    vault = settings.dossiers.export_to
    if vault and store.path is None and not vault.is_dir():
        log.warning(
            "this process leaves the export to others: dossiers.export_to is no folder here"
        )
    elif vault:
        write = partial(export.export_on_schedule, settings, store, vault)
        scheduled.append(jobs.Job(export.JOB, jobs.every(minutes=15), write))
    if settings.dossiers.suggest:
        ask = partial(suggesting.suggest, settings, store, Models(settings.models))
        scheduled.append(jobs.Job(suggesting.JOB, jobs.every(hours=1), ask))
    return scheduled
