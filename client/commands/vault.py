"""vault and login."""

import click

from browserd.v1 import vault_pb2
from browserd.v1.vault_pb2_grpc import VaultServiceStub

from .. import values
from ..connection import Broker, connect
from ..errors import Usage
from ..invocation import Invocation
from ..program import show
from .common import broker_of_session, command, group

_user_option = click.option(
    "--user", default="", metavar="USER", help="Needed if the origin has several entries."
)


def _reach(invocation: Invocation) -> tuple[Broker, VaultServiceStub]:
    broker = connect(invocation, start=True)
    return broker, VaultServiceStub(broker.channel)


def _line(entry: vault_pb2.VaultEntry) -> str:
    held = {"password": entry.has_password, "totp": entry.has_totp, "pending": entry.has_pending}
    return f"{entry.origin} {entry.user} ({', '.join(name for name in held if held[name])})"


def _check_text(*texts: str) -> None:
    if not all(text.isprintable() for text in texts):
        raise Usage("an origin or a user name is one line of UTF-8 text. Nothing was done.")


@command(
    "add",
    """session vault add https://example.com --user ada --env PASSWORD
    session vault add https://example.com --user ada --stdin --totp-env SEED --replace""",
)
@click.argument("origin")
@click.option("--user", required=True, metavar="USER", help="The user name.")
@click.option("--env", "variable", metavar="VAR", help="Take the password from a variable.")
@click.option("--stdin", is_flag=True, help="Take the password from standard input.")
@click.option(
    "--totp-env", metavar="VAR", help="Take a base32 seed or otpauth URI from a variable."
)
@click.option("--totp-stdin", is_flag=True, help="Take that from standard input.")
@click.option("--replace", is_flag=True, help="Overwrite a secret that is already stored.")
def add(
    invocation: Invocation,
    origin: str,
    user: str,
    variable: str | None,
    stdin: bool,
    totp_env: str | None,
    totp_stdin: bool,
    replace: bool,
) -> None:
    """Store a login for exactly this scheme, host and port, or add a TOTP seed to one."""
    _check_text(origin, user)
    passwords, seeds = (variable is not None) + stdin, (totp_env is not None) + totp_stdin
    if max(passwords, seeds) != 1 or (stdin and totp_stdin):
        raise Usage(
            "give the password by --env or --stdin, and any seed by --totp-env or --totp-stdin; "
            "only one can come from standard input. Nothing was done."
        )
    request = vault_pb2.AddVaultEntryRequest(
        origin=origin,
        user=user,
        password=values.secret(invocation, variable) if passwords else "",
        totp=values.secret(invocation, totp_env) if seeds else "",
        replace=replace,
    )
    broker, stub = _reach(invocation)
    reply = broker.call(stub.AddVaultEntry, request)
    show(invocation, reply, f"stored {_line(reply.entry)}")


@command("list", "session vault list")
def list_entries(invocation: Invocation) -> None:
    """List the logins, without their secrets."""
    broker, stub = _reach(invocation)
    reply = broker.all_pages(stub.ListVaultEntries, vault_pb2.ListVaultEntriesRequest())
    show(invocation, reply, "\n".join(map(_line, reply.entries)) or "no entries")


@command("remove", "session vault remove https://example.com --user ada")
@click.argument("origin")
@_user_option
@click.option("--pending", is_flag=True, help="Delete only its pending password.")
def remove(invocation: Invocation, origin: str, user: str, pending: bool) -> None:
    """Delete a login."""
    _check_text(origin, user)
    request = vault_pb2.RemoveVaultEntryRequest(origin=origin, user=user, pending=pending)
    broker, stub = _reach(invocation)
    reply = broker.call(stub.RemoveVaultEntry, request)
    what = "the pending password of " * pending
    show(invocation, reply, f"removed {what}{reply.entry.origin} {reply.entry.user}")


@command("confirm", "session vault confirm https://example.com")
@click.argument("origin")
@_user_option
def confirm(invocation: Invocation, origin: str, user: str) -> None:
    """Make the pending password from `login --new` the entry's password."""
    _check_text(origin, user)
    request = vault_pb2.ConfirmVaultEntryRequest(origin=origin, user=user)
    broker, stub = _reach(invocation)
    reply = broker.call(stub.ConfirmVaultEntry, request)
    show(invocation, reply, f"confirmed {_line(reply.entry)}")


@command("login", "session login\nsession login --user ada\nsession login --new --user ada")
@_user_option
@click.option(
    "--new", is_flag=True, help="Fill a sign-up form with a new, pending password; submit nothing."
)
def login(invocation: Invocation, user: str, new: bool) -> None:
    """Fill and submit the page's login forms from the vault, and print what followed.

    Only the entry for the form's own origin is used. Whether the site accepted it is for you to
    read in the reply.
    """
    _check_text(user)
    if new and not user:
        raise Usage("--new needs --user. Nothing was done.")
    request = vault_pb2.LoginRequest(
        session=invocation.session,
        user=user,
        sign_up=new,
        timeout_ms=invocation.timeout_ms,
        text_only=not invocation.wants_data,
    )
    broker = broker_of_session(invocation)
    reply = broker.call(VaultServiceStub(broker.channel).Login, request)
    show(invocation, reply, reply.result.text)


vault = group(
    "vault", "Store logins, encrypted, for `session login`.", [add, list_entries, remove, confirm]
)
