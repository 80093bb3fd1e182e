import * as A from "react-aria-components";
import { createRoot } from "react-dom/client";
import { FRUIT, PEOPLE, set } from "./shared.js";

const toasts = new A.UNSTABLE_ToastQueue();
const STYLE = `
  .react-aria-Popover, .react-aria-Modal { background: white; border: 1px solid }
  .react-aria-ModalOverlay { position: fixed; inset: 0; background: #0008; display: grid; place-items: center }
  .react-aria-ToastRegion { position: fixed; bottom: 9px; right: 9px; background: gold }
  .react-aria-SliderTrack { width: 200px; height: 20px; background: #ddd }
  .react-aria-SliderThumb { width: 20px; height: 20px; top: 50%; background: navy }
  .react-aria-Checkbox, .react-aria-Radio, .react-aria-Switch { display: flex; position: relative }
  .mark { width: 14px; height: 14px; border: 1px solid }`;
const mark = <div className="mark" />;

createRoot(document.getElementById("root")).render(
  <>
    <style>{STYLE}</style>
    <A.TextField onChange={set("name")}>
      <A.Label>Name</A.Label>
      <A.Input />
    </A.TextField>
    <A.Checkbox onChange={set("news")}>{mark}Newsletter</A.Checkbox>
    <A.RadioGroup defaultValue="Free" onChange={set("plan")}>
      <A.Label>Plan</A.Label>
      <A.Radio value="Free">{mark}Free</A.Radio>
      <A.Radio value="Team">{mark}Team</A.Radio>
    </A.RadioGroup>
    <A.Switch onChange={set("dark")}>{mark}Dark mode</A.Switch>
    <A.Select onChange={set("fruit")} placeholder="Pick one">
      <A.Label>Fruit</A.Label>
      <A.Button>
        <A.SelectValue />
      </A.Button>
      <A.Popover>
        <A.ListBox>
          {FRUIT.map((one) => (
            <A.ListBoxItem key={one} id={one}>
              {one}
            </A.ListBoxItem>
          ))}
        </A.ListBox>
      </A.Popover>
    </A.Select>
    <A.Slider defaultValue={30} onChange={set("volume")}>
      <A.Label>Volume</A.Label>
      <A.SliderOutput />
      <A.SliderTrack>
        <A.SliderThumb />
      </A.SliderTrack>
    </A.Slider>
    <A.DateField>
      <A.Label>Due</A.Label>
      <A.DateInput>{(part) => <A.DateSegment segment={part} />}</A.DateInput>
    </A.DateField>
    <A.MenuTrigger>
      <A.Button>Actions</A.Button>
      <A.Popover>
        <A.Menu onAction={(key) => set("action")(key)}>
          <A.MenuItem id="Rename">Rename</A.MenuItem>
          <A.MenuItem id="Archive">Archive</A.MenuItem>
        </A.Menu>
      </A.Popover>
    </A.MenuTrigger>
    <A.DialogTrigger>
      <A.Button>Publish</A.Button>
      <A.Modal>
        <A.Dialog>
          <A.Heading slot="title">Are you sure?</A.Heading>
          <A.Button slot="close" onPress={() => toasts.add("It is live")}>
            Confirm
          </A.Button>
        </A.Dialog>
      </A.Modal>
    </A.DialogTrigger>
    <A.UNSTABLE_ToastRegion queue={toasts}>
      {({ toast }) => (
        <A.UNSTABLE_Toast toast={toast}>
          <A.UNSTABLE_ToastContent>
            <A.Text slot="title">{toast.content}</A.Text>
          </A.UNSTABLE_ToastContent>
          <A.Button slot="close" onPress={() => set("undone")(true)}>
            Undo
          </A.Button>
        </A.UNSTABLE_Toast>
      )}
    </A.UNSTABLE_ToastRegion>
    <A.Table
      aria-label="People"
      selectionMode="multiple"
      onSelectionChange={(keys) => set("rows")([...keys])}
    >
      <A.TableHeader>
        <A.Column />
        <A.Column isRowHeader>Person</A.Column>
        <A.Column>Town</A.Column>
      </A.TableHeader>
      <A.TableBody items={PEOPLE}>
        {(one) => (
          <A.Row>
            <A.Cell>
              <A.Checkbox slot="selection">{mark}</A.Checkbox>
            </A.Cell>
            <A.Cell>{one.name}</A.Cell>
            <A.Cell>{one.town}</A.Cell>
          </A.Row>
        )}
      </A.TableBody>
    </A.Table>
  </>,
);
