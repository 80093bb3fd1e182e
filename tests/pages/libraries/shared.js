// Every library's page has the same controls, and writes what they were given to `window.state`.
window.state = {};
export const set = (name) => (value) => void (window.state[name] = value);
export const FRUIT = ["Apple", "Banana", "Cherry"];
export const PEOPLE = [
  { id: 1, name: "Ada", town: "Ely" },
  { id: 2, name: "Bo", town: "York" },
  { id: 3, name: "Cy", town: "Hull" },
];
