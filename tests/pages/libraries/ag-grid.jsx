import { AllCommunityModule, ModuleRegistry, createGrid } from "ag-grid-community";
import { set } from "./shared.js";

ModuleRegistry.registerModules([AllCommunityModule]);
const root = document.getElementById("root");
root.style = "width: 900px; height: 400px";
const weeks = Array.from({ length: 30 }, (_, n) => `w${n + 1}`);
createGrid(root, {
  columnDefs: [
    { field: "item", pinned: "left", filter: true },
    { field: "shelf", editable: true },
    ...weeks.map((field) => ({ field, width: 120 })),
    { field: "total", pinned: "right", width: 120 },
  ],
  rowData: Array.from({ length: 100 }, (_, n) => ({
    item: `Item ${n}`,
    shelf: `Shelf ${n % 7}`,
    total: 1000 - n,
    ...Object.fromEntries(weeks.map((week, at) => [week, n * 100 + at])),
  })),
  rowSelection: { mode: "multiRow" },
  onSelectionChanged: ({ api }) => set("rows")(api.getSelectedRows().map(({ item }) => item)),
  onCellValueChanged: ({ data, newValue }) => set("edit")([data.item, newValue]),
});
