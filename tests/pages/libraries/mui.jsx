import * as M from "@mui/material";
import { useState } from "react";
import { createRoot } from "react-dom/client";
import { FRUIT, PEOPLE, set } from "./shared.js";

const second = (name) => (_, value) => set(name)(value);

function App() {
  const [open, setOpen] = useState("");
  const [anchor, setAnchor] = useState(null);
  const act = (name) => () => (set("action")(name), setAnchor(null));
  return (
    <>
      <M.TextField label="Name" onChange={({ target }) => set("name")(target.value)} />
      <M.FormControlLabel label="Newsletter" control={<M.Checkbox onChange={second("news")} />} />
      <M.RadioGroup aria-label="Plan" defaultValue="Free" onChange={second("plan")}>
        {["Free", "Team"].map((one) => (
          <M.FormControlLabel key={one} value={one} label={one} control={<M.Radio />} />
        ))}
      </M.RadioGroup>
      <M.FormControlLabel label="Dark mode" control={<M.Switch onChange={second("dark")} />} />
      <M.TextField
        select
        label="Fruit"
        defaultValue=""
        sx={{ width: 200 }}
        onChange={({ target }) => set("fruit")(target.value)}
      >
        {FRUIT.map((one) => (
          <M.MenuItem key={one} value={one}>
            {one}
          </M.MenuItem>
        ))}
      </M.TextField>
      <M.Slider aria-label="Volume" defaultValue={30} sx={{ width: 200 }} onChange={second("volume")} />
      <M.Rating defaultValue={2} />
      <M.Button onClick={({ currentTarget }) => setAnchor(currentTarget)}>Actions</M.Button>
      <M.Menu anchorEl={anchor} open={!!anchor} onClose={() => setAnchor(null)}>
        {["Rename", "Archive"].map((one) => (
          <M.MenuItem key={one} onClick={act(one)}>
            {one}
          </M.MenuItem>
        ))}
      </M.Menu>
      <M.Button onClick={() => setOpen("dialog")}>Publish</M.Button>
      <M.Dialog open={open === "dialog"}>
        <M.DialogTitle>Are you sure?</M.DialogTitle>
        <M.Button onClick={() => setOpen("toast")}>Confirm</M.Button>
      </M.Dialog>
      <M.Snackbar
        open={open === "toast"}
        message="It is live"
        action={<M.Button onClick={() => (set("undone")(true), setOpen(""))}>Undo</M.Button>}
      />
      <M.Stepper activeStep={1}>
        {["Cart", "Address", "Pay"].map((one) => (
          <M.Step key={one}>
            <M.StepLabel>{one}</M.StepLabel>
          </M.Step>
        ))}
      </M.Stepper>
      <M.Table aria-label="People" size="small">
        <M.TableHead>
          <M.TableRow>
            <M.TableCell />
            <M.TableCell>Person</M.TableCell>
            <M.TableCell>Town</M.TableCell>
          </M.TableRow>
        </M.TableHead>
        <M.TableBody>
          {PEOPLE.map((one) => (
            <M.TableRow key={one.id}>
              <M.TableCell padding="checkbox">
                <M.Checkbox onChange={() => set("rows")([one.id])} />
              </M.TableCell>
              <M.TableCell>{one.name}</M.TableCell>
              <M.TableCell>{one.town}</M.TableCell>
            </M.TableRow>
          ))}
        </M.TableBody>
      </M.Table>
    </>
  );
}

createRoot(document.getElementById("root")).render(<App />);
