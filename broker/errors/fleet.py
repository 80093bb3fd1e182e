"""What can go wrong among the brokers of a fleet."""

from . import BrokerError, Category


class Passing(BrokerError):
    """Nothing was done, and it may be over in a moment, so the broker tries again for a while."""

    category = Category.UNAVAILABLE


class EtcdUnavailable(Passing):
    template = (
        "the fleet's etcd cannot be used: {cause}. Nothing was done, and no session is lost. "
        "Run the command again later."
    )


class OwnerUnreachable(Passing):
    template = (
        "the session's broker does not answer. Nothing was done. Run the command again: "
        "another broker takes over when that one's lease ends."
    )


class SessionMoving(Passing):
    template = "the session is moving between brokers. Nothing was done. Run the command again."


class NoBrokerOpen(Passing):
    template = (
        "every broker is draining, or does not answer. Nothing was done, and no session is lost. "
        "Run the command again later."
    )


class BrokerLost(BrokerError):
    category = Category.UNAVAILABLE
    template = (
        "the session's broker {how} during this call, and the outcome is unknown. "
        "Check with `session snapshot`."
    )


class Stranded(BrokerError):
    category = Category.UNAVAILABLE
    template = (
        "the {thing} {name} is on a broker that is away, and in no store. Nothing was done. "
        "It comes back with that broker, or `session {removal} {name}` gives it up."
    )


class StoreUnavailable(BrokerError):
    category = Category.UNAVAILABLE
    template = (
        "the fleet's store cannot be read: {cause}. Nothing was done. "
        "Run the command again later, or tell the fleet's operator."
    )


class NoStore(BrokerError):
    template = (
        "this fleet has no store, and so no vault. Nothing was done. "
        "Ask its operator to set fleet.store."
    )


class NotInFleet(BrokerError):
    template = (
        "this broker is in no fleet, so its sessions have nowhere to go. Nothing was done. "
        "`browserd stop` keeps them for the next broker."
    )


class Immovable(BrokerError):
    template = "it is hibernated here, since the fleet has no store."


class EndNotRecorded(BrokerError):
    category = Category.UNAVAILABLE
    template = (
        "the browser was closed, but the fleet's etcd could not be told. The broker goes on "
        "trying. Check later with `session list`."
    )
