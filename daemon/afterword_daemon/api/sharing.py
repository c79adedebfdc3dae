"""`sharing.*`: the status of uploads, and a preview of what would be sent."""

from afterword_common.masking import Masker
from afterword_daemon.api.app import App
from afterword_daemon.api.routes import Caller, Routes
from afterword_daemon.common.cursors import make_cursor, read_cursor
from afterword_daemon.config import uploads
from afterword_daemon.feedback.consent import NO_STEP
from afterword_daemon.index.database import blocking
from afterword_daemon.sessions.session import Session
from afterword_daemon.sharing import records, settings
from afterword_schemas import methods
from afterword_schemas.base import Params
from afterword_schemas.sharing import DISCLOSURES, Preview, PreviewParams, SharingStatus

routes = Routes[App]()


@routes.task(methods.SHARING_STATUS)
async def status(app: App, caller: Caller, params: Params) -> SharingStatus:
    mode, config = app.consent.mode, app.config.sharing
    result = SharingStatus(
        mode, DISCLOSURES[mode], 0, 0, await blocking(app.consent.skipped_records)
    )
    if config is not None:
        result.redact = config.redact or None
    if app.uploader is not None and config is not None:
        await app.refresh(None)
        backlog = await blocking(app.uploader.backlog)
        result.backlog_sessions, result.backlog_events = len(backlog), sum(backlog.values())
        result.endpoint = settings.shown_endpoint(config.endpoint or "")
        result.last_error, result.last_error_at = app.uploader.last_error or (None, None)
    return result


@routes.job(methods.SHARING_PREVIEW, pages=True)
def preview(app: App, session: Session, params: PreviewParams) -> Preview:
    log, config = app.sync.read(session), app.config.sharing
    if config is None or not uploads(config.mode) or not log.writable:
        return Preview(False, {}, [])
    page = Preview(True, records.resource_of(app.store.user_id), [])
    after, step = 0, NO_STEP
    if params.cursor is not None:
        after, step = read_cursor("p", params.cursor, 2)
    shares = [share for share in app.consent.unsent(log, with_remark=True) if share.until > after]
    if shares:
        share = shares[0]
        if params.cursor is not None and after >= share.cursor:
            share = share._replace(cursor=after, step=step)
        batch = records.read_batch(log, share)
        page.records = records.records_of(batch, Masker(config.redact))
        if batch.cursor < shares[-1].until:
            page.next_cursor = make_cursor("p", batch.cursor, batch.step)
    return page
