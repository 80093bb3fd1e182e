import ElementPlus from "element-plus";
import "element-plus/dist/index.css";
import { createApp, reactive } from "vue/dist/vue.esm-bundler.js";

const towns = Array.from({ length: 300 }, (_, n) => ({ value: n, label: `Town ${n}` }));
const places = [
  { value: "eu", label: "Europe", children: [{ value: "no", label: "Norway" }] },
  { value: "as", label: "Asia", children: [{ value: "jp", label: "Japan" }] },
];
const template = `<el-form label-width="120px" style="width: 600px">
  <el-form-item label="Name"><el-input v-model="state.name" /></el-form-item>
  <el-form-item label="Breakfast"><el-switch v-model="state.breakfast" /></el-form-item>
  <el-form-item label="Parking"><el-switch v-model="state.parking" /></el-form-item>
  <el-form-item label="Budget"><el-slider v-model="state.budget" :max="5000" /></el-form-item>
  <el-form-item label="Floors"><el-slider v-model="state.floors" range :max="20" /></el-form-item>
  <el-form-item label="Guests"><el-input-number v-model="state.guests" :min="1" :max="9" /></el-form-item>
  <el-form-item label="Comfort"><el-rate v-model="state.comfort" /></el-form-item>
  <el-form-item label="Room"><el-select v-model="state.room">
    <el-option v-for="room in ['Single', 'Junior suite', 'Suite']" :value="room" />
  </el-select></el-form-item>
  <el-form-item label="Extras"><el-select v-model="state.extras" multiple>
    <el-option v-for="extra in ['Cot', 'Desk', 'Iron', 'Safe']" :value="extra" />
  </el-select></el-form-item>
  <el-form-item label="Town"><el-select-v2 v-model="state.town" :options="towns" /></el-form-item>
  <el-form-item label="Country"><el-cascader v-model="state.country" :options="places" /></el-form-item>
  <el-tree :data="places" @node-click="(node) => (state.node = node.label)" :expand-on-click-node="false" />
  <el-collapse><el-collapse-item title="House rules">No parties</el-collapse-item></el-collapse>
  <el-table :data="[{ name: 'Ada', town: 'Ely' }, { name: 'Bo', town: '' }]" height="140"
    @cell-click="(row, column) => (state.cell = [row.name, column.label])">
    <el-table-column prop="name" label="Guest" /><el-table-column prop="town" label="Home" />
  </el-table>
</el-form>`;

const state = reactive({ parking: true, budget: 10, floors: [2, 18], guests: 1, extras: ["Cot", "Desk"] });
window.state = state;
createApp({ template, setup: () => ({ state, towns, places }) })
  .use(ElementPlus)
  .mount("#root");
