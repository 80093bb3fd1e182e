// These widgets need no framework. Their lists mark the highlighted option as selected, and the grid
// only estimates where its rows lie.
import Choices from "choices.js";
import "choices.js/public/assets/styles/choices.css";
import { TabulatorFull } from "tabulator-tables";
import "tabulator-tables/dist/css/tabulator.css";
import TomSelect from "tom-select";
import "tom-select/dist/css/tom-select.css";

const options = "<option selected>Ada<option>Bo<option>Cy<option>Dee";
document.getElementById("root").innerHTML = `
  ${["choices", "tom", "bare"].map((id) => `<label for=${id}>${id}</label><select id=${id} multiple>${options}</select>`).join("")}
  <div id=long></div><div id=grouped></div>`;

window.widgets = [
  new Choices("#choices", { removeItemButton: true }),
  new TomSelect("#tom", { plugins: ["remove_button"] }),
  new TomSelect("#bare"),
  new TabulatorFull("#long", {
    height: 250,
    data: Array.from({ length: 200 }, (_, n) => ({ n, paid: n % 2 === 0 })),
    columns: [
      { title: "N", field: "n" },
      { title: "Paid", field: "paid", formatter: "tickCross" },
    ],
  }),
  new TabulatorFull("#grouped", {
    groupBy: "town",
    groupHeader: (town) => town,
    data: [
      { name: "Ada", town: "Ely" },
      { name: "Bo", town: "York" },
    ],
    columns: [{ title: "Name", field: "name" }],
  }),
];
