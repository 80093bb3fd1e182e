"""vault and login."""

from .common import group

vault = group("vault", "Stored logins.", [])
login = group("login", "Log in.", [])
