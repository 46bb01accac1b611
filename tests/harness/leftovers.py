"""What an instance of Fumehood keeps on the host while it runs."""

import os
from pathlib import Path

from . import cgroups


def scratch_folders(installation):
    return sorted((installation.data_dir / "tmp").glob("fumehood-*"))


def cgroups_of(scratch_folder):
    """An instance's cgroups have the same name as its scratch folder."""
    return [
        Path(folder)
        for top in cgroups.own_cgroups()
        for folder, _, _ in os.walk(top)
        if os.path.basename(folder) == scratch_folder.name
    ]
