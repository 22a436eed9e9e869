"""Models whose updates take the route that a test asks for."""

from rulebase.state.owner import Owner
from rulebase.state.policy import cheapest


def always(route):
    return lambda _: route


def routed(model, policy):
    model._owner = Owner(model._snapshot, policy)
    return model


def watched(model):
    """The list of the routes that the usual policy chooses from now on."""
    taken = []

    def policy(job):
        taken.append(cheapest(job))
        return taken[-1]

    routed(model, policy)
    return taken
