"""Makes strings from user code safe to send."""


def valid(text: str) -> str:
    """Replaces lone surrogates, which UTF-8 cannot hold, with U+FFFD."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def shorten(text: str, max_characters: int) -> str:
    """Gives valid text of bounded length. Both ends survive, since either may be the point."""
    if len(text) > max_characters:
        tail = max_characters // 4
        text = f"{text[: max_characters - tail - 3]} … {text[-tail:]}"
    return valid(text)
