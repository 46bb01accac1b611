"""The Dockerfile and the Compose file under a container runtime. tests/deploy builds on this."""

import pytest

pytest.register_assert_rewrite("container.checks")
