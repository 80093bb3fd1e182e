"""What can go wrong among the brokers of a fleet."""

from . import BrokerError, Category


class RetryableError(BrokerError):
    """A transient failure that is safe to retry, so the broker tries again for a while."""

    category = Category.UNAVAILABLE


class EtcdUnavailable(RetryableError):
    template = (
        "the fleet's etcd cannot be used: {cause}. Nothing was done, and no session is lost. "
        "Run the command again later."
    )


class EtcdUnconfirmed(EtcdUnavailable):
    template = (
        "the fleet's etcd did not confirm a change ({cause}), and the outcome is unknown. "
        "Check when it is back."
    )


class OwnerUnreachable(RetryableError):
    template = (
        "the session's broker does not answer. Nothing was done. Run the command again: "
        "another broker takes over when that one's lease ends."
    )


class SessionMoving(RetryableError):
    template = "the session is moving between brokers. Nothing was done. Run the command again."


class NoBrokerOpen(RetryableError):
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
    template = "it stays on this broker, since {cause}."


class EndNotRecorded(BrokerError):
    category = Category.UNAVAILABLE
    template = (
        "the browser was closed, but the fleet's etcd could not be told, so the session may come "
        "back. Run the command again later."
    )


class PartlyEnded(BrokerError):
    category = Category.UNAVAILABLE
    template = (
        "{ended} sessions were ended, but {left} may not have been, such as {name} ({cause}). "
        "See `session list`, and run the command again."
    )
