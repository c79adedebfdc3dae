"""The MCP server: two tools on stdio."""
