"""The store's health."""

from mailhold.doctor.finding import Finding, Result
from mailhold.errors import StoreError
from mailhold.store import Store, Tx


async def check_store(store: Store) -> Finding:
    try:
        damage = await store.read(_damage)
    except StoreError as error:
        return Finding("store", Result.FAILED, str(error))
    if damage:
        return Finding(
            "store", Result.FAILED, f"{store.path} is damaged ({damage}). Restore a copy."
        )
    return Finding("store", Result.OK, f"{store.path} is sound.")


def _damage(tx: Tx) -> str | None:
    answer = str(tx.exec_driver_sql("PRAGMA quick_check(1)").scalar())
    return None if answer == "ok" else " ".join(answer.split())
