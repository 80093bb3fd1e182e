"""The failures of the vault, and of logging in from it."""

from . import BrokerError, Category


class VaultUnreadable(BrokerError):
    category = Category.UNAVAILABLE
    template = "cannot read the vault {path}: {cause}. It was left as it is. {fix}"


class VaultKeyUnavailable(BrokerError):
    category = Category.UNAVAILABLE
    template = "the vault's key, {key}, {problem}. The vault was left as it is. {fix}"


class VaultFull(BrokerError):
    category = Category.EXHAUSTED
    template = "the vault holds its limit of {limit} entries. Nothing was done. Remove some."


class NoSuchEntry(BrokerError):
    template = "the vault has no {wanted}. Nothing was done. See `session vault list`."


class EntryExists(BrokerError):
    template = "{entry} already has a {secret}. Nothing was done. Add --replace to overwrite it."


class SeveralUsers(BrokerError):
    template = "{origin} has entries for {users}. Nothing was done. Choose one with --user."


class NoLoginForm(BrokerError):
    template = "no {form} was found on the page. Nothing was done. Open one, and try again."


class LoginDiverted(BrokerError):
    template = (
        "{what}, so the {secret} for {origin} was not entered there. "
        "Check the page before you try again."
    )


class LoginIncomplete(BrokerError):
    template = "{problem}. Nothing was tried twice. {advice}"
