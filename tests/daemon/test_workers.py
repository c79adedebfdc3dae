"""A worker's timers, in this process, on a clock that the test moves."""

import contextlib

import msgspec
from trio.testing import wait_all_tasks_blocked

from afterword_daemon.api.app import App
from afterword_daemon.config import Config
from afterword_daemon.sessions.workers import THREADS
from afterword_schemas.sessions import NewEvent
from tests.support import logs


async def test_appends_gather_behind_a_late_flush_but_not_for_long(home, mock_clock, nursery):
    log = logs.write_log(home, "s")
    events = [msgspec.convert(logs.mark(1), NewEvent)]
    with contextlib.closing(App(str(home), Config(), lock_slots=1)) as app:
        workers = app.workers
        await nursery.start(workers.run_all)
        await workers.run("s", lambda session: session.append(events, flush=False))
        for borrower in range(THREADS):
            await workers.threads.acquire_on_behalf_of(borrower)
        for seconds, takes_appends in ((0.15, True), (0.2, True), (0.1, False)):
            mock_clock.jump(seconds)
            await wait_all_tasks_blocked()
            assert workers.get("s").is_idle == takes_appends
        workers.threads.release_on_behalf_of(0)
        await workers.close()
    assert logs.rows_of(log)[-1]["data"] == {"value": 1}
