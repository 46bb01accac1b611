"""The variables that steer the suite, and the ones that the binary is given.

FUMEHOOD_TEST_BINARY      the program under test (default: target/debug/fumehood)
FUMEHOOD_TEST_TIME_SCALE  multiplies every time limit and hang guard, for slow machines
FUMEHOOD_TEST_STORAGE     `shared` gives every installation PostgreSQL and an S3 bucket
FUMEHOOD_CACHE_DIR        where the template is built (default: target/test-cache)
"""

import os
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("FUMEHOOD_TEST_BINARY", CHECKOUT / "target/debug/fumehood")).resolve()
CACHE_DIR = Path(os.environ.get("FUMEHOOD_CACHE_DIR", CHECKOUT / "target/test-cache")).resolve()
IS_SHARED = os.environ.get("FUMEHOOD_TEST_STORAGE") == "shared"
TIME_SCALE = int(os.environ.get("FUMEHOOD_TEST_TIME_SCALE", "1"))

# These fit the suite to a machine. Any other setting in the developer's shell would change what
# the tests measure.
INHERITED_SETTINGS = {"FUMEHOOD_PYTHON", "FUMEHOOD_WHEEL_DIR", "FUMEHOOD_SANDBOX__POOL_SIZE"}


def scaled(seconds):
    return seconds * TIME_SCALE


def limits(**values):
    """Settings that change the standard profile's limits."""
    return {"profiles": {"standard": {"limits": values}}}


# For servers that run no data libraries: it saves importing them in the background.
NO_POOL = {"sandbox": {"pool_size": 0}}

# Lets every tenant register the tests' own applications, whose ports vary.
ANY_TOOL_ORIGIN = {"tool_origins": "*"}


def settings_as_variables(settings, prefix="FUMEHOOD_"):
    variables = {}
    for key, value in settings.items():
        name = prefix + key.upper()
        if isinstance(value, dict):
            variables |= settings_as_variables(value, name + "__")
        else:
            variables[name] = str(value).lower() if isinstance(value, bool) else str(value)
    return variables


def inherited_variables():
    """The command line speaks English under these, whatever the developer's locale."""
    return {
        name: value
        for name, value in os.environ.items()
        if name != "LC_ALL" and (not name.startswith("FUMEHOOD_") or name in INHERITED_SETTINGS)
    } | {"LC_MESSAGES": "C"}
