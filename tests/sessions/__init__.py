"""Sessions: their life, contexts, commands, ports and files."""
