import os
import shutil
from contextlib import ExitStack, closing

import pytest

from . import image
from .runtime import Container


@pytest.fixture(scope="module")
def start_container(built_template):
    if os.geteuid() != 0 or not shutil.which("crun"):
        pytest.skip("starting a container as an engine does needs root, and crun")
    if os.environ.get("FUMEHOOD_PYTHON") != image.VARIABLES["FUMEHOOD_PYTHON"]:
        pytest.skip("the template must be built for the image's Python: set FUMEHOOD_PYTHON")
    with ExitStack() as stack:
        yield lambda grants: stack.enter_context(closing(Container(grants)))
