"""The logs of DeepSeek Harness, whose format our own logs share, and the files beside them."""
