"""A first attach commits imports in batches, while a worker may read the same session again.

The order of those steps cannot be chosen through the socket, so these tests take them in turn.
"""

import contextlib
from functools import partial

import pytest
import trio

from afterword_daemon.api.app import App
from afterword_daemon.config import load_config
from afterword_daemon.sessions.session import Session
from tests.support import logs

FIRST, SECOND = logs.item("a1", "v1", 10), logs.item("a2", "v2", 20)


def read_twice(home, dsh, between, is_batched_again):
    """Return the rated answers after two syncs, and then the commit of their batch."""

    async def run():
        with contextlib.closing(App(str(home), load_config(str(home), {}), 4)) as app:
            attachments, batch = app.sync.attachments, []
            attachments.attach(str(dsh), None)
            Session("s", app.shared).perform(partial(app.sync.sync_session, batch=batch))
            assert len(batch) == 1
            between()
            attachments.stale_sessions(True)
            again = partial(app.sync.sync_session, batch=batch if is_batched_again else None)
            Session("s", app.shared).perform(again)
            attachments.importer.commit(batch)
            with app.store.locked_read() as database:
                return {subject for (subject,) in database.execute("SELECT subject FROM entries")}

    home.mkdir()
    return trio.run(run)


@pytest.mark.parametrize("is_batched_again", [True, False])
def test_a_waiting_import_does_not_withdraw_a_later_rating(home, dsh, is_batched_again):
    logs.write_log(dsh, "s", logs.turns(2))
    logs.write_sidecar(dsh, {"s": [FIRST]})
    rate_again = partial(logs.write_sidecar, dsh, {"s": [FIRST, SECOND]})
    assert read_twice(home, dsh, rate_again, is_batched_again) == {"a1", "a2"}


def test_a_session_that_is_read_twice_does_not_fail_its_batch(home, dsh):
    logs.write_log(dsh, "s", [*logs.turns(1), logs.put_event("s", FIRST)])
    assert read_twice(home, dsh, lambda: None, True) == {"a1"}
