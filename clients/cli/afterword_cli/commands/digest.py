"""Preview the thumbs-downs and lessons that a model would get. Nothing counts as delivered."""

import argparse
import typing

import msgspec

from afterword import Client
from afterword.paths import folder_filter
from afterword_cli.terminal import output, selection
from afterword_schemas import methods
from afterword_schemas.agents import OWN_AGENT
from afterword_schemas.feedback import DigestParams, DigestScope
from afterword_schemas.hooks import PreviewHookParams

# A project's digest is previewed for a session that has been given none of it.
_NEW_SESSION = "afterword-digest-preview"


def configure(parser: argparse.ArgumentParser) -> None:
    selection.add_session_argument(parser)
    parser.add_argument(
        "--scope",
        choices=typing.get_args(DigestScope),
        help="this session, its whole task, or the project's last 7 days (default: as the agent's "
        "hook does, or `session`); `project` without SESSION shows what a new session would get",
    )
    parser.add_argument("--cwd", metavar="DIR", help="the project, for --scope project")
    output.add_json_flag(parser)


def run(args: argparse.Namespace) -> None:
    with Client(args.home) as client:
        if args.scope == "project" and args.session is None:
            session_id, cwd = _NEW_SESSION, selection.project(args.cwd) or args.cwd or "."
        else:
            session_id, cwd = selection.session_id(client, args.session), args.cwd
        params = DigestParams(session_id, args.scope, folder_filter(cwd), lessons=True)
        digest = client.request(methods.FEEDBACK_DIGEST, params)
        is_plain = not (args.json or args.cwd or session_id == _NEW_SESSION)
        if is_plain and client.session(session_id).agent != OWN_AGENT:
            preview = PreviewHookParams(session_id, args.scope)
            digest.text = client.request(methods.HOOK_PREVIEW, preview).context
    if args.json:
        output.print_json(msgspec.structs.replace(digest, enabled=None))
    elif not digest.enabled:
        output.warn("The model would be told nothing: config.toml turns the digest off.")
    elif digest.text is None:
        output.warn("The model would be told nothing.")
    else:
        output.say(digest.text)
