"""Check every log, both databases, the permissions, the socket and each agent's set-up.

Checking changes nothing, and works while the daemon runs. --repair stops the daemon, cuts
torn tails, rebuilds the index, and saves the intact start of a damaged log as a new session.
It never destroys bytes. It also resets the counts of hook events that went unanswered.
"""

import argparse
import os
from pathlib import Path

from afterword import link
from afterword_cli.commands.stop import stop_daemon
from afterword_cli.hosts import HOSTS
from afterword_cli.hosts.files import Launcher
from afterword_cli.setup import checking
from afterword_cli.terminal import exits, output
from afterword_daemon.maintenance.doctor import check_home
from afterword_daemon.maintenance.log_check import Finding, Report
from afterword_daemon.maintenance.repair import repair_home
from afterword_daemon.platform.home import CannotStart

_CAUSES = {
    "down": "the daemon was not running",
    "slow": "the daemon was too slow",
    "missing": "Afterword was missing or broken",
    "error": "the request failed",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--repair", action="store_true", help="repair what can be repaired")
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
        for host in HOSTS.values():
            Path(host.failures_path(args.home)).unlink(missing_ok=True)
    launcher = Launcher.installed(args.home)
    hosts = [checking.check(host, launcher) for host in checking.installed_hosts()]
    problems = sum(finding.is_problem for finding in report.findings)
    problems += sum(len(host.problems) for host in hosts)
    if args.json:
        output.print_json({"report": report, "repairs": repairs, "hosts": hosts})
    else:
        for check in hosts:
            _print_host(check)
        _print(report, repairs, problems)
    return exits.FAILED if problems else exits.OK


def _check(home: str) -> Report:
    with output.progress_bar("Checking logs") as progress:
        return check_home(home, progress, link.daemon_answers)


def _print(report: Report, repairs: list[str], problems: int) -> None:
    for repair in repairs:
        output.say(f"repaired: {repair}", "green")
    for finding in report.findings:
        _print_finding(finding)
    logs, events = output.counted(report.logs, "log"), output.counted(report.events, "event")
    verdict = output.counted(problems, "problem") if problems else "no problem"
    ratings = output.counted(report.ratings, "rating")
    output.say(f"Checked {logs} with {events} and {ratings}, and found {verdict}.", "bold")


def _print_finding(finding: Finding) -> None:
    label, style = ("problem", "red") if finding.is_problem else ("note", "yellow")
    output.say(f"{label}: {finding.path}", style)
    output.say(f"  {finding.message}\n  {finding.remedy}")


def _print_host(check: checking.HostCheck) -> None:
    state = "set up" if check.set_up else "not set up"
    if check.hook_last_ran is not None:
        state += f"; its hook last ran at {output.local_time(check.hook_last_ran)}"
    elif check.set_up:
        state += "; its hook has never run"
    output.say(f"{HOSTS[check.host].title}: {state}.")
    for problem in check.problems:
        output.say(f"  problem: {problem}", "red")
    for note in check.notes:
        output.say(f"  note: {note}", "yellow")
    if check.failures and check.last_failure:
        events = output.counted(sum(check.failures.values()), "hook event")
        causes = "; ".join(f"{_CAUSES.get(word, word)}: {n}" for word, n in check.failures.items())
        last = output.local_time(check.last_failure)
        output.say(f"  note: {events} went through unchecked, last at {last} ({causes}).", "yellow")
