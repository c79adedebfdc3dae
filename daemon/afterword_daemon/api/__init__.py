"""The handlers of the method table, a module for each family of methods."""

from afterword_daemon.api import (
    checks,
    daemon,
    digests,
    feedback,
    hooks,
    learn,
    lessons,
    live,
    maintenance,
    sessions,
    sharing,
    suggestions,
)
from afterword_daemon.api.app import App
from afterword_daemon.api.routes import as_protocol_error, sessions_named
from afterword_daemon.rpc.dispatch import Endpoint

ROUTES = {
    route.method.name: route
    for family in (
        daemon,
        sessions,
        live,
        feedback,
        digests,
        hooks,
        lessons,
        checks,
        suggestions,
        learn,
        maintenance,
        sharing,
    )
    for route in family.routes.all
}


def endpoint_for(app: App) -> Endpoint:
    return Endpoint(
        {name: route.handler_for(app) for name, route in ROUTES.items()},
        subjects=sessions_named,
        explain=as_protocol_error,
        max_message_bytes=app.config.max_message_bytes,
        private_folder=app.home,
    )
