"""A Django project with nothing but the admin of a small shop. Run it with `python -m shop`."""
