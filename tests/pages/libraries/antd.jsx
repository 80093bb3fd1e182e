import * as D from "antd";
import { useState } from "react";
import { createRoot } from "react-dom/client";
import { FRUIT, PEOPLE, set } from "./shared.js";

function App() {
  const [open, setOpen] = useState(false);
  const [notices, holder] = D.notification.useNotification();
  const undo = <D.Button onClick={() => (set("undone")(true), notices.destroy())}>Undo</D.Button>;
  const confirm = () => (setOpen(false), notices.open({ title: "It is live", actions: undo, duration: 0 }));
  return (
    <>
      {holder}
      <D.Form style={{ width: 400 }}>
        <D.Form.Item name="name" label="Name">
          <D.Input onChange={({ target }) => set("name")(target.value)} />
        </D.Form.Item>
        <D.Checkbox onChange={({ target }) => set("news")(target.checked)}>Newsletter</D.Checkbox>
        <D.Radio.Group
          optionType="button"
          defaultValue="Free"
          options={["Free", "Team"]}
          onChange={({ target }) => set("plan")(target.value)}
        />
        <D.Form.Item name="dark" label="Dark mode">
          <D.Switch onChange={set("dark")} />
        </D.Form.Item>
        <D.Form.Item name="fruit" label="Fruit">
          <D.Select
            placeholder="Pick one"
            options={FRUIT.map((value) => ({ value }))}
            onChange={set("fruit")}
          />
        </D.Form.Item>
        <D.Slider ariaLabelForHandle="Volume" defaultValue={30} onChange={set("volume")} />
      </D.Form>
      <D.Dropdown
        trigger={["click"]}
        menu={{
          items: ["Rename", "Archive"].map((key) => ({ key, label: key })),
          onClick: ({ key }) => set("action")(key),
        }}
      >
        <D.Button>Actions</D.Button>
      </D.Dropdown>
      <D.Button onClick={() => setOpen(true)}>Publish</D.Button>
      <D.Modal open={open} title="Are you sure?" okText="Confirm" onOk={confirm} />
      <D.Steps current={1} items={["Cart", "Address", "Pay"].map((title) => ({ title }))} />
      <D.Table
        size="small"
        rowKey="id"
        dataSource={PEOPLE}
        rowSelection={{ onChange: set("rows") }}
        scroll={{ y: 300 }}
        columns={[
          { title: "Person", dataIndex: "name", fixed: "left" },
          { title: "Town", dataIndex: "town" },
        ]}
      />
    </>
  );
}

createRoot(document.getElementById("root")).render(<App />);
