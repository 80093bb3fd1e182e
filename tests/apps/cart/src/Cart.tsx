// Five bugs are planted here, for tests/building/test_a_vite_app.py to find.
import { useEffect, useState } from "react";
import { type Item, totalOf } from "./prices";

type Coupon = { rules?: { percent: number } };

function Clock() {
  const [now, setNow] = useState(new Date());
  useEffect(() => {
    const timer = setInterval(function tick() {
      setNow(new Date());
    }, 100);
    return () => clearInterval(timer);
  }, []);
  return <footer>It is {now.toISOString()}</footer>;
}

export function Cart() {
  const [items, setItems] = useState<Item[]>([]);
  const [note, setNote] = useState("");
  const [coupon] = useState<Coupon>({});

  function addTea() {
    setItems([...items, { name: "Tea", price: 4 }]);
  }

  function applyCoupon() {
    setNote(`${coupon.rules!.percent}% off`);
  }

  async function order() {
    await fetch("/?order");
    setNote(`Order ${crypto.randomUUID()} placed at ${new Date().toLocaleTimeString()}`);
  }

  return (
    <>
      <h1>Cart</h1>
      <p>
        <button onClick={addTea}>Add tea</button> <button onClick={applyCoupon}>Apply coupon</button>
      </p>
      <p>Total: {totalOf(items)}</p>
      <p>
        Gift note <input name="gift" />
      </p>
      <p>
        <label>
          PIN <input type="password" />
        </label>
      </p>
      <p>
        <button>Save for later</button> <button onClick={order}>Place order</button>
      </p>
      <p>
        <button onClick={() => new WebSocket(`ws://${location.hostname}:1/stock`)}>Watch stock</button>
      </p>
      <p style={{ width: 600 }}>Free delivery on Fridays</p>
      <p role="status">{note}</p>
      <Clock />
    </>
  );
}
