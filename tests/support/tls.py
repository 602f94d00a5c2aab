"""One certificate authority for the whole process, so one `ca_file` covers every test server."""

import atexit
import functools
import os
import ssl
import tempfile
from pathlib import Path

import trustme

_authority = functools.cache(trustme.CA)


@functools.cache
def ca_file():
    handle, name = tempfile.mkstemp(prefix="test-ca-", suffix=".pem")
    os.close(handle)
    path = Path(name)
    path.write_bytes(_authority().cert_pem.bytes())
    path.chmod(0o644)
    atexit.register(path.unlink, missing_ok=True)
    return path


@functools.cache
def certificate(*names):
    """A server certificate, by default for 127.0.0.1 and localhost."""
    return _authority().issue_cert(*names or ("127.0.0.1", "localhost"))


def server_context(*names):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate(*names).configure_cert(context)
    return context


def client_context():
    return ssl.create_default_context(cafile=ca_file())
