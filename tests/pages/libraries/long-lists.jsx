import { Autocomplete, TextField } from "@mui/material";
import { Select } from "antd";
import { ListBox, ListBoxItem } from "react-aria-components";
import { createRoot } from "react-dom/client";
import { set } from "./shared.js";

const towns = Array.from({ length: 300 }, (_, n) => `Town ${n}`);
const common = { options: towns.map((value) => ({ value })), style: { width: 250 } };

createRoot(document.getElementById("root")).render(
  <div style={{ display: "grid", gap: 20, width: 300 }}>
    <Select {...common} aria-label="Virtual" onChange={set("virtual")} />
    <Select {...common} aria-label="Searched" showSearch onChange={set("searched")} />
    <Select {...common} aria-label="Tags" mode="multiple" onChange={set("tags")} />
    <Autocomplete
      options={towns}
      renderInput={(params) => <TextField {...params} label="Typed" />}
      onChange={(_, value) => set("typed")(value)}
    />
    <ListBox
      aria-label="Several"
      selectionMode="multiple"
      onSelectionChange={(keys) => set("several")([...keys].sort())}
    >
      {towns.slice(0, 5).map((town) => (
        <ListBoxItem key={town} id={town}>
          {town}
        </ListBoxItem>
      ))}
    </ListBox>
  </div>,
);
