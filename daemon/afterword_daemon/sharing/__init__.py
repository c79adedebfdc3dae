"""Opt-in sharing with an OpenTelemetry collector. `collector` and `uploader` need `[otel]`."""
