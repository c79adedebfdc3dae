"""`learn.*`: the daemon writes the request and verifies the reply. The client runs the model."""

from afterword_common.projects import contains_home
from afterword_daemon.api.app import App, check_folder_filter
from afterword_daemon.api.routes import Caller, Routes
from afterword_daemon.api.suggestions import change_suggestions
from afterword_daemon.common import projects
from afterword_daemon.feedback import queries
from afterword_daemon.index.database import blocking
from afterword_daemon.lessons import learn_material, learn_reply, learn_request
from afterword_schemas import errors, methods
from afterword_schemas.learning import LearnBatch, Learned, PrepareParams, SubmitParams

routes = Routes[App]()


@routes.task(methods.LEARN_PREPARE, pages=True, interruptible=True)
async def prepare(app: App, caller: Caller, params: PrepareParams) -> LearnBatch:
    indexing = await app.refresh(None)
    items = await _material(app, params.cwd)
    batch = await app.query(learn_request.next_batch, items, params, app.masker())
    batch.indexing = indexing or None
    return batch


@routes.task(methods.LEARN_SUBMIT)
async def submit(app: App, caller: Caller, params: SubmitParams) -> Learned:
    rules = await blocking(lambda: learn_reply.parse(params.reply))
    await app.refresh(None)
    position = await app.query(queries.journal_end)
    items = await _material(app, params.cwd)
    verified = await blocking(lambda: learn_reply.verify(rules, items))
    sent = set(params.item_ids)
    read = [item for item in items if item.id in sent]
    return await change_suggestions(
        app, lambda database: learn_reply.store(database, params.cwd, verified, read, position)
    )


async def _material(app: App, cwd: str) -> list[learn_material.Item]:
    check_folder_filter(cwd)
    if projects.is_local(cwd) and contains_home(cwd):
        raise errors.InvalidParams("Your home folder is not a project. Give the `cwd` of one.")
    masker, root = app.masker(), await blocking(lambda: projects.checkout_root(cwd))
    async with app.searching:
        prompts = await blocking(lambda: learn_material.typed_prompts(app.catalog, root, masker))
    return await app.query(learn_material.notes_and_instructions, root, masker) + prompts
