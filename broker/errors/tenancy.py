"""The failures of authentication and rate limits on a shared broker."""

from . import BrokerError, Category


class NoToken(BrokerError):
    category = Category.UNAUTHENTICATED
    template = (
        "this broker needs a token. Nothing was done. Set BROWSERD_TOKEN to one from its "
        "operator's `browserd token create`."
    )


class BadToken(BrokerError):
    category = Category.UNAUTHENTICATED
    template = "the token {problem}. Nothing was done. Ask the broker's operator for a new one."


class NotAPeer(BrokerError):
    category = Category.UNAUTHENTICATED
    template = "this port is only for the fleet's brokers. Nothing was done. Use `listen`."


class NoSuchToken(BrokerError):
    category = Category.MISSING
    template = "no token has the id {id}. Nothing was done. See `browserd token list`."


class LocalOnly(BrokerError):
    category = Category.FORBIDDEN
    template = "only the broker's own user can do that, on its local socket. Nothing was done."


class TooManyCalls(BrokerError):
    category = Category.EXHAUSTED
    template = (
        "the tenant is over its limit of {limit} at this broker. Nothing was done. "
        "Retry in {retry_ms} ms."
    )
