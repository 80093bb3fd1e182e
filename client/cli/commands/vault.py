"""Declares the commands vault and login."""

from typing import Any

import click

from browserd.v1 import vault_pb2
from browserd.v1.vault_pb2_grpc import VaultServiceStub

from ...core import acting, values
from ...transport.connection import Broker, connect
from ...transport.errors import Usage
from ...transport.invocation import Invocation
from ..declaring import command, flags_of, given, group
from ..output import show

_user_option = click.option(
    "--user", default="", metavar="USER", help="Needed if the origin has several entries."
)


def _connect_to_vault(invocation: Invocation) -> tuple[Broker, VaultServiceStub]:
    broker = connect(invocation, start=True)
    return broker, VaultServiceStub(broker.channel)


def _describe_entry(entry: vault_pb2.VaultEntry) -> str:
    """Returns an entry's origin and user, and which secrets it holds."""
    held = {"password": entry.has_password, "totp": entry.has_totp, "pending": entry.has_pending}
    return f"{entry.origin} {entry.user} ({', '.join(name for name in held if held[name])})"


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
    values.require_line(origin, user)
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
    broker, stub = _connect_to_vault(invocation)
    reply = broker.call(stub.AddVaultEntry, request)
    show(invocation, reply, f"stored {_describe_entry(reply.entry)}")


@command("list", "session vault list")
def list_entries(invocation: Invocation) -> None:
    """List the logins, without their secrets."""
    broker, stub = _connect_to_vault(invocation)
    reply = broker.all_pages(stub.ListVaultEntries, vault_pb2.ListVaultEntriesRequest())
    show(invocation, reply, "\n".join(map(_describe_entry, reply.entries)) or "no entries")


@command("remove", "session vault remove https://example.com --user ada")
@click.argument("origin")
@_user_option
@click.option("--pending", is_flag=True, help="Delete only its pending password.")
def remove(invocation: Invocation, origin: str, user: str, pending: bool) -> None:
    """Delete a login."""
    values.require_line(origin, user)
    request = vault_pb2.RemoveVaultEntryRequest(origin=origin, user=user, pending=pending)
    broker, stub = _connect_to_vault(invocation)
    reply = broker.call(stub.RemoveVaultEntry, request)
    what = "the pending password of " if pending else ""
    show(invocation, reply, f"removed {what}{reply.entry.origin} {reply.entry.user}")


@command("confirm", "session vault confirm https://example.com")
@click.argument("origin")
@_user_option
def confirm(invocation: Invocation, origin: str, user: str) -> None:
    """Make the pending password from `login --new` the entry's password."""
    values.require_line(origin, user)
    request = vault_pb2.ConfirmVaultEntryRequest(origin=origin, user=user)
    broker, stub = _connect_to_vault(invocation)
    reply = broker.call(stub.ConfirmVaultEntry, request)
    show(invocation, reply, f"confirmed {_describe_entry(reply.entry)}")


@command("login", "session login\nsession login --user ada\nsession login --new --user ada")
@flags_of(acting.login)
def login(invocation: Invocation, **flags: Any) -> None:
    """Fill and submit the page's login forms from the vault, and print what followed.

    Only the entry for the form's own origin is used. Whether the site accepted it is for you to
    read in the reply.
    """
    show(invocation, acting.login(invocation, **given(flags)))


vault = group(
    "vault", "Store logins, encrypted, for `session login`.", [add, list_entries, remove, confirm]
)
