"""What the writer of a fixture and its test agree on.

`fixtures/FORMAT/KIND.tar.xz` holds `expected.json`, and either `data/`, a data folder, or
`database.sql` and `objects/`.
"""

from pathlib import Path

from harness.environment import NO_POOL

FIXTURES = Path(__file__).with_name("fixtures")
USER, CHAT = "张三", {"conversation": "chat"}
SETTINGS = NO_POOL | {
    "admin_key": "the-fixtures-administrator",
    "profiles": {"always": {"extends": "agent", "approvals": {"runs": "always"}}},
}
# A stored tool names its address, so each kind has a fixed one on loopback.
TOOL_ADDRESSES = {"folder": ("127.70.72.1", 17_801), "shared": ("127.70.72.2", 17_802)}
# Each of them, and nothing else in a fixture, starts this way.
SECRET = "canary-"


def with_packages(wheel_dir):
    packages = {"mode": "mirror", "pip": {"wheel_dir": wheel_dir}}
    profiles = SETTINGS["profiles"] | {"installing": {"extends": "agent", "packages": packages}}
    return SETTINGS | {"profiles": profiles}
