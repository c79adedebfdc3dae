"""The agents whose conversations can be read, and the params and result of `daemon.agents`."""

from afterword_schemas.base import Params, Result

OWN_AGENT = "afterword"
"""The `agent` of the sessions that Afterword itself logs."""
AGENT_NAMES = {
    OWN_AGENT: "Afterword",
    "dsh": "DSH",
    "claude-code": "Claude Code",
    "codex": "Codex",
    "gemini": "Gemini CLI",
    "pi": "pi",
    "opencode": "OpenCode",
}
"""For people, by the `agent` of a session."""
VARIABLES = (
    "DSH_HOME",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "GEMINI_CLI_HOME",
    "PI_CODING_AGENT_DIR",
    "PI_CODING_AGENT_SESSION_DIR",
    "XDG_DATA_HOME",
    "OPENCODE_DB",
)
"""Those that move an agent's folder. A client sends no others, since they may hold secrets."""


class AgentsParams(Params):
    """The caller's variables and home folder, which may not be the daemon's."""

    environ: dict[str, str] | None = None
    user_home: str | None = None


class AgentFolder(Result):
    agent: str
    path: str
    attached: bool


class Agents(Result):
    agents: list[AgentFolder]
