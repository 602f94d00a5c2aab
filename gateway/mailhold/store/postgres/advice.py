"""The fix for each mistake that is common when a database is set up.

A failure to connect has no SQLSTATE, so these go by the words of libpq and the server.
"""

import re

_FIXES = {
    r"no password supplied": "Give the password in store.url, in PGPASSWORD or in ~/.pgpass.",
    r"authentication failed|role .* does not exist": "Check the user and password in store.url.",
    r"database .* does not exist": "Check its name, or make it: createdb --owner USER NAME",
    r"pg_hba\.conf": "Let this machine and user in, in the server's pg_hba.conf.",
    r"permission denied|no schema has been selected|must be owner": (
        "The user in store.url must own the database and its tables: "
        "ALTER DATABASE name OWNER TO user"
    ),
    r"read-only transaction|during recovery": "Point store.url at the primary, not at a standby.",
    r"too many c|connection slots": "Raise max_connections: each process takes up to 10.",
    r"server does not support SSL|certificate": "Check sslmode and sslrootcert in store.url.",
    r"invalid \S+ value|invalid port": "Correct that value in store.url.",
    r"resolve host|translate host": "Check the host's name in store.url.",
    r"Connection refused|timeout expired|No such file": (
        "Check that it is running, the host and port in store.url, and its listen_addresses."
    ),
}


def fix_for(cause: str) -> str | None:
    return next((fix for sign, fix in _FIXES.items() if re.search(sign, cause)), None)
