"""The systemd unit and the files that go with it."""

from harness.environment import CHECKOUT

UNIT = CHECKOUT / "deploy/systemd/fumehood.service"
SETTINGS = UNIT.with_name("fumehood.toml")


def values(directive):
    lines = UNIT.read_text().splitlines()
    return [line.partition("=")[2] for line in lines if line.startswith(f"{directive}=")]


PROGRAM = values("ExecStart")[0].split()[0]
