"""The HTTP API, the console and MCP. Only `mcp` and `excerpts` work without the `server` extra."""
