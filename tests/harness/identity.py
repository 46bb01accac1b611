"""Who runs the binary, and whether it is given cgroups."""

import os
from dataclasses import dataclass

from . import cgroups

# No account needs to exist for it.
UNPRIVILEGED_UID = 61234


@dataclass(frozen=True)
class Identity:
    uid: int
    # Start in an empty cgroup that `uid` owns, instead of the suite's own.
    fresh_cgroup: bool = False

    @property
    def switches_user(self):
        return self.uid != os.geteuid()


def current_user():
    # On cgroup v2, Fumehood can enable controllers only in a cgroup that it has to itself.
    return Identity(os.geteuid(), fresh_cgroup=cgroups.VERSION == 2 and cgroups.can_create())
