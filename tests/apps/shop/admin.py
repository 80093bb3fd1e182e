from django.contrib import admin

from .models import Customer, Order

admin.site.register(Customer, search_fields=["name"])
admin.site.register(
    Order,
    list_display=["ref", "customer", "status", "total", "urgent"],
    list_filter=["status", "urgent"],
    search_fields=["ref", "customer__name"],
    autocomplete_fields=["customer"],
)
