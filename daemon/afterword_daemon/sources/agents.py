"""The agents whose folders can be attached. A new one is a module and a line in this list."""

from afterword_daemon.sources import claude_code, codex, gemini, opencode, pi
from afterword_daemon.sources.dsh.logs import DshHomes
from afterword_daemon.sources.protocol import Source

SOURCES: list[Source] = [
    DshHomes(),
    claude_code.ClaudeCode(),
    codex.Codex(),
    gemini.Gemini(),
    pi.Pi(),
    opencode.OpenCode(),
]


def source_for(agent: str) -> Source | None:
    """Return the source for an agent's name, if there is one."""
    return next((source for source in SOURCES if source.agent == agent), None)
