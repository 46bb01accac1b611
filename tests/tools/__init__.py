"""Host tools: the registry, the back ends, and calls from code."""
