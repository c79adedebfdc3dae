"""Exit codes, and the error that a command raises to end with one."""

from afterword import errors
from afterword_common.home import EXIT_HOME_IN_USE

OK = 0
FAILED = 1
USAGE = 2
HOME_IN_USE = EXIT_HOME_IN_USE
NOT_FOUND = 4
NO_DAEMON = 5
INTERRUPTED = 130

HELP = f"""\
  {OK}  done
  {FAILED}  refused or failed, or `doctor` found a problem
  {USAGE}  the command line is wrong
  {HOME_IN_USE}  another daemon owns the home
  {NOT_FOUND}  no such session, answer or lesson
  {NO_DAEMON}  no daemon answers"""


class Failure(Exception):
    """The message says what is wrong and what to do."""

    def __init__(self, message: str, code: int = FAILED) -> None:
        super().__init__(message)
        self.code = code


def code_of(error: errors.AfterwordError | Failure) -> int:
    if isinstance(error, Failure):
        return error.code
    if isinstance(
        error,
        errors.SessionNotFound
        | errors.TargetNotFound
        | errors.LessonNotFound
        | errors.SuggestionNotFound,
    ):
        return NOT_FOUND
    return NO_DAEMON if isinstance(error, errors.DaemonUnavailable) else FAILED


def missing_extra(extra: str) -> Failure:
    return Failure(
        f"This command needs the extra [{extra}]. Install Afterword again with it or with [all], "
        "for example from its checkout: pip install '.[all]'"
    )
