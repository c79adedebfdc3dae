"""JSON-RPC over a byte stream: framing, dispatch and flow control. Knows no method by name."""
