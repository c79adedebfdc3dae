"""Check every log, both databases, the permissions and the socket, and say what to do.

Checking changes nothing, and works beside a running daemon. --repair stops the daemon, cuts
torn tails, rebuilds the index, and saves the intact start of a damaged log as a new session.
It never destroys bytes.
"""

import argparse
import os

from afterword_cli import exits, output
from afterword_cli.stopping import stop_daemon
from afterword_daemon.maintenance.checkup import check_home
from afterword_daemon.maintenance.findings import Finding, Report
from afterword_daemon.maintenance.repair import repair_home
from afterword_daemon.platform.home import CannotStart


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--repair", action="store_true", help="put right what can be")
    output.add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    if not os.path.isdir(args.home):
        raise exits.Failure(f"There is no home at {args.home}.", exits.NOT_FOUND)
    report, repairs = _check(args.home), []
    if args.repair:
        stop_daemon(args.home)
        try:
            with output.progress_bar("Repairing") as progress:
                repairs = repair_home(args.home, report.findings, progress)
        except CannotStart as refusal:
            raise exits.Failure(str(refusal), refusal.exit_code) from None
        report = _check(args.home)
    if args.json:
        output.print_json({"report": report, "repairs": repairs})
    else:
        _print(report, repairs)
    return exits.FAILED if any(finding.is_problem for finding in report.findings) else exits.OK


def _check(home: str) -> Report:
    with output.progress_bar("Checking logs") as progress:
        return check_home(home, progress)


def _print(report: Report, repairs: list[str]) -> None:
    for repair in repairs:
        output.say(f"repaired: {repair}", "green")
    for finding in report.findings:
        _print_finding(finding)
    logs, events = output.counted(report.logs, "log"), output.counted(report.events, "event")
    problems = sum(finding.is_problem for finding in report.findings)
    verdict = output.counted(problems, "problem") if problems else "no problem"
    ratings = output.counted(report.ratings, "rating")
    output.say(f"Checked {logs} with {events} and {ratings}, and found {verdict}.", "bold")


def _print_finding(finding: Finding) -> None:
    label, style = ("problem", "red") if finding.is_problem else ("note", "yellow")
    output.say(f"{label}: {finding.path}", style)
    output.say(f"  {finding.message}\n  {finding.remedy}")
