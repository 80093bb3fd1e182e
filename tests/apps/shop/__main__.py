"""python -m shop DATABASE PORT, with the admin's password in SHOP_PASSWORD."""

import os
import sys
from decimal import Decimal

import django
from django.conf import settings
from django.core.management import call_command

database, port = sys.argv[1:]
CONTRIB = ("admin", "auth", "contenttypes", "sessions", "messages", "staticfiles")
settings.configure(
    DEBUG=True,
    SECRET_KEY="for tests",
    ROOT_URLCONF="shop.urls",
    STATIC_URL="/static/",
    DEFAULT_AUTO_FIELD="django.db.models.AutoField",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": database}},
    INSTALLED_APPS=[*(f"django.contrib.{app}" for app in CONTRIB), "shop"],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "APP_DIRS": True,
            "OPTIONS": {
                "context_processors": [
                    "django.template.context_processors.request",
                    "django.contrib.auth.context_processors.auth",
                    "django.contrib.messages.context_processors.messages",
                ]
            },
        }
    ],
)
django.setup()


def populate():
    from django.contrib.auth.models import User

    from .models import Customer, Order

    call_command("migrate", run_syncdb=True, verbosity=0)
    User.objects.create_superuser("admin", password=os.environ["SHOP_PASSWORD"])
    names = [
        f"{first} {last}"
        for first in ("Ada", "Ben", "Ivy", "Jo", "Kai", "Mia")
        for last in ("Ng", "Ortiz", "Park", "Quinn", "Ruiz")
    ]
    customers = Customer.objects.bulk_create(Customer(name=name) for name in names)
    Order.objects.bulk_create(
        Order(
            ref=f"ORD-{n:04}",
            customer=customers[n * 7 % len(customers)],
            status=("New", "Paid", "Shipped")[n % 3],
            total=Decimal(n * 3719 % 20000) / 100,
            urgent=n % 11 == 0,
        )
        for n in range(300)
    )


populate()
call_command("runserver", f"127.0.0.1:{port}", use_reloader=False)
