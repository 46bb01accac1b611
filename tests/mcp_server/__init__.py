"""The MCP server, through the official client, over both transports."""
