import * as R from "radix-ui";
import { useState } from "react";
import { createRoot } from "react-dom/client";
import { FRUIT, set } from "./shared.js";

const box = { width: 20, height: 20 };
const card = { background: "white", border: "1px solid" };

function App() {
  const [toast, setToast] = useState(false);
  return (
    <R.Toast.Provider duration={Infinity}>
      <form>
        <p>
          <R.Label.Root>
            Name <input onChange={({ target }) => set("name")(target.value)} />
          </R.Label.Root>
        </p>
        <p>
          <R.Checkbox.Root id="news" style={box} onCheckedChange={set("news")}>
            <R.Checkbox.Indicator>✓</R.Checkbox.Indicator>
          </R.Checkbox.Root>
          <label htmlFor="news">Newsletter</label>
        </p>
        <R.RadioGroup.Root aria-label="Plan" defaultValue="Free" onValueChange={set("plan")}>
          {["Free", "Team"].map((one) => (
            <div key={one}>
              <R.RadioGroup.Item id={one} value={one} style={box} />
              <label htmlFor={one}>{one}</label>
            </div>
          ))}
        </R.RadioGroup.Root>
        <p>
          <label htmlFor="dark">Dark mode</label>
          <R.Switch.Root id="dark" style={box} onCheckedChange={set("dark")}>
            <R.Switch.Thumb />
          </R.Switch.Root>
        </p>
        <R.Select.Root onValueChange={set("fruit")}>
          <R.Select.Trigger aria-label="Fruit">
            <R.Select.Value placeholder="Pick one" />
            <R.Select.Icon />
          </R.Select.Trigger>
          <R.Select.Portal>
            <R.Select.Content style={card}>
              <R.Select.Viewport>
                {FRUIT.map((one) => (
                  <R.Select.Item key={one} value={one}>
                    <R.Select.ItemText>{one}</R.Select.ItemText>
                  </R.Select.Item>
                ))}
              </R.Select.Viewport>
            </R.Select.Content>
          </R.Select.Portal>
        </R.Select.Root>
        <R.Slider.Root
          defaultValue={[30]}
          onValueChange={([value]) => set("volume")(value)}
          style={{ position: "relative", display: "flex", width: 200, height: 20 }}
        >
          <R.Slider.Track style={{ flex: 1, background: "#ddd" }} />
          <R.Slider.Thumb aria-label="Volume" style={{ ...box, display: "block", background: "navy" }} />
        </R.Slider.Root>
      </form>
      <R.DropdownMenu.Root>
        <R.DropdownMenu.Trigger>Actions</R.DropdownMenu.Trigger>
        <R.DropdownMenu.Portal>
          <R.DropdownMenu.Content style={card}>
            {["Rename", "Archive"].map((one) => (
              <R.DropdownMenu.Item key={one} onSelect={() => set("action")(one)}>
                {one}
              </R.DropdownMenu.Item>
            ))}
          </R.DropdownMenu.Content>
        </R.DropdownMenu.Portal>
      </R.DropdownMenu.Root>
      <R.Dialog.Root>
        <R.Dialog.Trigger>Publish</R.Dialog.Trigger>
        <R.Dialog.Portal>
          <R.Dialog.Overlay style={{ position: "fixed", inset: 0, background: "#0008" }} />
          <R.Dialog.Content aria-describedby={undefined} style={{ ...card, position: "fixed", inset: 200 }}>
            <R.Dialog.Title>Are you sure?</R.Dialog.Title>
            <R.Dialog.Close onClick={() => setToast(true)}>Confirm</R.Dialog.Close>
          </R.Dialog.Content>
        </R.Dialog.Portal>
      </R.Dialog.Root>
      <R.ContextMenu.Root>
        <R.ContextMenu.Trigger asChild>
          <p>notes.txt</p>
        </R.ContextMenu.Trigger>
        <R.ContextMenu.Portal>
          <R.ContextMenu.Content style={card}>
            <R.ContextMenu.Item onSelect={() => set("context")("Share")}>Share</R.ContextMenu.Item>
          </R.ContextMenu.Content>
        </R.ContextMenu.Portal>
      </R.ContextMenu.Root>
      <R.Toast.Root open={toast} onOpenChange={setToast} style={card}>
        <R.Toast.Title>It is live</R.Toast.Title>
        <R.Toast.Action altText="Unpublish it" onClick={() => set("undone")(true)}>
          Undo
        </R.Toast.Action>
      </R.Toast.Root>
      <R.Toast.Viewport style={{ position: "fixed", bottom: 9, right: 9, listStyle: "none" }} />
    </R.Toast.Provider>
  );
}

createRoot(document.getElementById("root")).render(<App />);
