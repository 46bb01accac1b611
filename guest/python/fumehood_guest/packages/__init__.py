"""Installing packages: the stand-ins that ask for them, and the installer that fetches them."""

# Names a file where a stand-in also writes why it failed, for `%pip` to raise.
REFUSAL_VARIABLE = "FUMEHOOD_REFUSAL_FILE"


class RefusalError(Exception):
    """Says what could not be done, and what to do instead."""
