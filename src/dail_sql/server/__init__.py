"""The HTTP API, web page and MCP server. They call `Dail` and serialize its `Answer`."""
