"""The handlers of the method table, a module for each family of methods."""

from afterword_daemon.api import copies, daemon, feedback, live, loop, sessions, sharing

ROUTES = {
    route.method.name: route
    for family in (daemon, sessions, copies, live, feedback, loop, sharing)
    for route in family.routes.all
}
