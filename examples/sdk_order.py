"""Places an order in shop.html with the Python SDK.

python -m http.server --bind 127.0.0.1 --directory examples 8000 &
python examples/sdk_order.py http://127.0.0.1:8000/shop.html
"""

import sys

import browserd
from browserd import step

with browserd.session("order", url=sys.argv[1]) as s:
    s.act(step.type(s.find("Customer"), "Ivy"), until="Ivy Quinn")
    s.act(
        step.click(s.find("Ivy Quinn")),
        step.select(s.find("Delivery"), "Courier"),
        step.click(s.find("Place order", "button")),
        until="Order placed",
    )
    print(s.eval("document.querySelector('#result').textContent"))
