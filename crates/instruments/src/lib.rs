//! What a run reads from outside its sandbox: Prometheus and MCP servers.
