"""What the unit, the Dockerfile and the compose file promise, read from the files."""

import ipaddress
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from mailhold.approvals import web
from mailhold.config import load_settings
from tests.support.http_door import client_for, http_door
from tests.support.needs import missing

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
COMPOSE = yaml.safe_load((DEPLOY / "compose.yaml").read_text())
GATEWAY, AGENT = COMPOSE["services"]["mailhold"], COMPOSE["services"]["agent"]


def analyze(*arguments):
    if not shutil.which("systemd-analyze"):
        missing("systemd-analyze", "apt-get install systemd")
    return subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)


@pytest.mark.slow
def test_systemd_accepts_the_unit_and_finds_it_confined(tmp_path):
    text, unit = (DEPLOY / "mailhold.service").read_text(), tmp_path / "mailhold.service"
    assert {"User=mailhold", "StateDirectoryMode=0700", "UMask=0077"} <= set(text.splitlines())
    unit.write_text(text.replace("/opt/mailhold/bin/mailhold", sys.executable))
    verified = analyze("verify", "--man=no", unit)
    # A misspelt key is only a warning.
    assert verified.returncode == 0 and unit.name not in verified.stderr, verified.stderr
    rated = analyze("security", "--offline=true", "--threshold=13", unit)
    assert rated.returncode == 0, rated.stdout


def test_the_image_runs_as_no_root_and_is_built_from_named_files_only():
    text = (DEPLOY / "Dockerfile").read_text()
    [uid] = re.findall(r"(?m)^USER (\d+):\d+$", text.rpartition("\nFROM ")[2])
    assert int(uid) != 0 and f"useradd --uid {uid} " in text
    rules = re.findall(r"(?m)^[^#\n].*", (DEPLOY / "Dockerfile.dockerignore").read_text())
    copied = {name for line in re.findall(r"(?m)^COPY (\w.*) \S+$", text) for name in line.split()}
    assert rules[0] == "*"
    assert copied == {rule[1:] for rule in rules if rule.startswith("!")}
    assert all((ROOT / name).exists() for name in copied)


def test_the_agents_container_has_a_token_and_nothing_else():
    assert set(AGENT) == {
        *("image", "environment", "networks", "depends_on"),
        *("cap_drop", "security_opt", "init", "restart"),
    }
    assert set(AGENT["environment"]) == {"MAILHOLD_URL", "MAILHOLD_TOKEN"}
    assert AGENT["cap_drop"] == GATEWAY["cap_drop"] == ["ALL"]


def test_the_page_listens_only_on_a_network_that_the_agent_is_not_on(home, monkeypatch):
    for name, value in GATEWAY["environment"].items():
        monkeypatch.setenv(name, re.sub(r"\$\{\w+:-(.*)\}", r"\1", value))
    settings = load_settings(home.path)
    page, door = settings.approvals.web, settings.doors.http
    assert page.host == GATEWAY["networks"]["review"]["ipv4_address"]
    [addresses] = COMPOSE["networks"]["review"]["ipam"]["config"]
    assert ipaddress.ip_address(page.host) in ipaddress.ip_network(addresses["subnet"])
    assert set(AGENT["networks"]) & set(GATEWAY["networks"]) == {"door"}
    assert COMPOSE["networks"]["door"]["internal"] is True
    assert GATEWAY["ports"] == [f"127.0.0.1:8760:{page.port}"]
    assert page.url == "http://127.0.0.1:8760"
    assert AGENT["environment"]["MAILHOLD_URL"] == f"http://mailhold:{door.port}"


@pytest.mark.skipif(sys.platform != "linux", reason="needs a second loopback address")
async def test_the_page_keeps_to_its_address_and_the_door_answers_to_a_service_name(home):
    home.configure(approvals={"web": {"host": "127.0.0.2"}})
    port = home.settings.approvals.web.port
    async with (
        http_door(home) as url,
        web.serve(home.reviewer, lambda: True),
        client_for(url, home.token()) as agent,
    ):
        assert (await agent.get("/v1/me", headers={"Host": "mailhold:8761"})).status_code == 200
        socket.create_connection(("127.0.0.2", port)).close()
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", port))
