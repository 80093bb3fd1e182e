import { Cascader, Collapse, Dropdown, Form, Rate, Select, Slider, Table, Tree, TreeSelect } from "antd";
import { createRoot } from "react-dom/client";
import { PEOPLE, set } from "./shared.js";

const node = (label, ...children) => ({ key: label, value: label, label, title: label, children });
const places = [
  node("Europe", node("Norway", node("Oslo"), node("Bergen"))),
  node("Asia", node("Japan", node("Kyoto"))),
];
const towns = Array.from({ length: 300 }, (_, n) => ({ value: `Town ${n}` }));
const columns = [
  { title: "Guest", dataIndex: "name" },
  { title: "Home", dataIndex: "town" },
  { title: "", render: ({ name }) => <a onClick={() => set("edited")(name)}>Edit</a> },
];

createRoot(document.getElementById("root")).render(
  <Form style={{ width: 500 }} initialValues={{ visited: ["Town 1", "Town 280"], comfort: 2 }}>
    <Form.Item label="Office" name="office">
      <TreeSelect treeData={places} onChange={set("office")} />
    </Form.Item>
    <Form.Item label="Route" name="route">
      <Cascader options={places} onChange={set("route")} />
    </Form.Item>
    <Form.Item label="Visited" name="visited">
      <Select mode="multiple" options={towns} onChange={set("visited")} />
    </Form.Item>
    <Form.Item label="Comfort" name="comfort">
      <Rate onChange={set("comfort")} />
    </Form.Item>
    <Slider ariaLabelForHandle="Budget" max={10000} step={10} onChange={set("budget")} />
    <Tree treeData={places} onSelect={set("node")} />
    <Collapse items={[{ key: 1, label: "House rules", children: "No parties" }]} />
    <Dropdown
      menu={{
        items: [node("Rename"), node("Archive")].map(({ key, label }) => ({ key, label })),
        onClick: ({ key }) => set("menu")(key),
      }}
      trigger="click"
    >
      <button type="button">More</button>
    </Dropdown>
    <Table columns={columns} dataSource={PEOPLE} rowKey="id" pagination={false} />
  </Form>,
);
