"""What the tests share: real daemons, a plain JSON-RPC client, and logs written by hand."""
