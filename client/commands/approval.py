"""downloads."""

from .common import group

downloads = group("downloads", "Decide on held downloads.", [])
