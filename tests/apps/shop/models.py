from django.db import models


class Customer(models.Model):
    name = models.CharField(max_length=60)

    class Meta:
        ordering = ("name",)

    def __str__(self):
        return self.name


class Order(models.Model):
    ref = models.CharField(max_length=20, unique=True)
    customer = models.ForeignKey(Customer, models.CASCADE)
    status = models.CharField(
        max_length=10, choices=[(s, s) for s in ("New", "Paid", "Shipped")], default="New"
    )
    total = models.DecimalField(max_digits=8, decimal_places=2)
    urgent = models.BooleanField(default=False)

    def __str__(self):
        return self.ref
