"""The door's certificate: the one in the settings, or a self-signed one kept in the home."""

import ipaddress
import os
import socket
import ssl
from datetime import UTC, datetime, timedelta
from pathlib import Path

from mailhold.config.schema import Submission
from mailhold.errors import SettingsError

OWN_CERTIFICATE, OWN_KEY = "submission-cert.pem", "submission-key.pem"


def tls_context(door: Submission, home: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate, key = door.cert_file, door.key_file
    fix = "Check doors.submission.cert_file and key_file."
    try:
        if certificate is None:
            certificate, key = home / OWN_CERTIFICATE, home / OWN_KEY
            fix = "Delete that file to have a new one made."
            if not (certificate.exists() and key.exists()):
                _make(certificate, key, door.host)
        # Without a password OpenSSL would ask the terminal for one.
        context.load_cert_chain(certificate, key, password="")
    except ssl.SSLError:
        problem = "it must be PEM, with its own unencrypted key"
    except OSError as error:
        problem = f"it or its key cannot be opened ({error.strerror})"
    else:
        return context
    raise SettingsError(f"The SMTP door cannot use the certificate {certificate}: {problem}. {fix}")


def _make(certificate_file: Path, key_file: Path, host: str) -> None:
    # Needed once in a home's life.
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    def name_of(host: str) -> x509.GeneralName:
        try:
            return x509.IPAddress(ipaddress.ip_address(host))
        except ValueError:
            return x509.DNSName(host)

    hosts = {"localhost", "127.0.0.1", "::1", socket.gethostname(), host} - {"0.0.0.0", "::", ""}
    names = [name_of(each) for each in sorted(hosts) if each.isascii()]
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "mailhold SMTP door")])
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=3650))
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        # Trusting it must not mean trusting what its key might sign.
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    # The certificate comes last, so that a crash never leaves a pair that does not match.
    certificate_file.unlink(missing_ok=True)
    _write(key_file, secret, 0o600)
    _write(certificate_file, certificate.public_bytes(pem), 0o644)


def _write(path: Path, content: bytes, mode: int) -> None:
    unfinished = path.with_suffix(".new")
    with os.fdopen(os.open(unfinished, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    unfinished.replace(path)
