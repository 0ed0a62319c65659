"""For each line of its input, inserts 10,000 rows with Django, and prints the rows a second."""

import sys
import time

import django
import idlease
from django.conf import settings
from django.db import connection, models

ROWS = 10_000
DATABASE = {"ENGINE": "django.db.backends.postgresql", "NAME": "postgres", "USER": "postgres", "HOST": sys.argv[1]}
settings.configure(DATABASES={"default": DATABASE})
django.setup()


class Order(models.Model):
    id = models.BigIntegerField(primary_key=True, default=idlease.Sequence("orders"))
    customer = models.IntegerField()

    class Meta:
        app_label = "shop"


with connection.schema_editor() as editor:
    editor.create_model(Order)

for line in sys.stdin:
    connection.cursor().execute("TRUNCATE shop_order")
    began = time.perf_counter()
    if line.strip() == "ready-made":
        Order.objects.bulk_create([Order(id=number, customer=number) for number in range(1, ROWS + 1)])
    else:
        Order.objects.bulk_create([Order(customer=number) for number in range(1, ROWS + 1)])
    print(ROWS / (time.perf_counter() - began), flush=True)
