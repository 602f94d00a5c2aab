"""Whether the page, the doors and the metrics can listen, and who can reach them without TLS."""

import socket
from urllib.parse import urlsplit

from mailhold.approvals.web.links import base_url
from mailhold.config import Settings
from mailhold.config.operations import Metrics
from mailhold.config.schema import Http, Submission
from mailhold.config.values import is_loopback
from mailhold.doctor.finding import Finding, Result


def check_listeners(settings: Settings, is_running: bool) -> list[Finding]:
    web, doors = settings.approvals.web, settings.doors
    listeners = [("The review page", "approvals.web", web.host, web.port, _page(settings))]
    if http := doors.http:
        listeners.append(("The HTTP door", "doors.http", http.host, http.port, _http(http)))
    if smtp := doors.submission:
        listeners.append(("The SMTP door", "doors.submission", smtp.host, smtp.port, _smtp(smtp)))
    if metrics := settings.metrics:
        found = _metrics(metrics)
        listeners.append(("The metrics page", "metrics", metrics.host, metrics.port, found))
    findings = []
    for what, section, host, port, finding in listeners:
        if not is_running and (cause := _why_not(host, port)):
            detail = (
                f"{what} cannot listen on {host}:{port}: {cause}. "
                f"Stop what has that port, or change {section}.port or {section}.host."
            )
            finding = Finding(finding.check, Result.FAILED, detail)
        findings.append(finding)
    return findings


def _why_not(host: str, port: int) -> str | None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        return (error.strerror or str(error)).partition(" (")[0]
    return None


def _page(settings: Settings) -> Finding:
    web, url = settings.approvals.web, urlsplit(base_url(settings))
    if url.scheme == "http" and not is_loopback(url.hostname or ""):
        detail = (
            f"Reviewers reach the page at {url.geturl()} without TLS, so their logins can be read "
            "on the way. Put an HTTPS proxy in front, and set approvals.web.url to its address."
        )
    elif not is_loopback(web.host):
        detail = (
            f"The review page listens on {web.host}:{web.port} without TLS, past any proxy. Set "
            "approvals.web.host to 127.0.0.1, unless only you and an HTTPS proxy can reach it."
        )
    else:
        return Finding("web", Result.OK, f"The review page's address is {url.geturl()}")
    return Finding("web", Result.WARNING, detail)


def _http(door: Http) -> Finding:
    if not is_loopback(door.host):
        detail = (
            f"The HTTP door listens on {door.host}:{door.port} without TLS, so tokens and mail can "
            "be read on the way. Set doors.http.host to 127.0.0.1 and put an HTTPS proxy in "
            "front, unless that network is private to mailhold and its agents."
        )
    elif door.anonymous_agent:
        detail = (
            f"Every OS user of this machine can act as {door.anonymous_agent} with no token. "
            "Remove doors.http.anonymous_agent, unless your client can send none."
        )
    else:
        return Finding("http door", Result.OK, f"{door.local_url} is for this machine only.")
    return Finding("http door", Result.WARNING, detail)


def _smtp(door: Submission) -> Finding:
    reach = "is for this machine only" if is_loopback(door.host) else "demands TLS before a login"
    return Finding("smtp door", Result.OK, f"{door.host}:{door.port} {reach}.")


def _metrics(metrics: Metrics) -> Finding:
    where = f"{metrics.host}:{metrics.port}"
    if is_loopback(metrics.host):
        return Finding("metrics", Result.OK, f"{where} is for this machine only.")
    detail = (
        f"{where} is open to the network, and metrics.token crosses it with no TLS. "
        "Set metrics.host to 127.0.0.1, unless that network is private."
    )
    return Finding("metrics", Result.WARNING, detail)
