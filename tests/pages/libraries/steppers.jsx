// Each library's stepper is drawn three times: at its first step, its second and its last.
import { Step, StepLabel, Stepper } from "@mui/material";
import { Steps } from "antd";
import { ElStep, ElSteps } from "element-plus";
import "element-plus/dist/index.css";
import { createRoot } from "react-dom/client";
import { createApp, h } from "vue";

const STEPS = [0, 1, 2];
const titles = (library, current) => STEPS.map((at) => `${library} ${at === current ? "now" : "other"}`);

const elementSteps = (current) =>
  h(ElSteps, { active: current, finishStatus: "success" }, () =>
    titles("Element", current).map((title) => h(ElStep, { title })),
  );
createApp(() => STEPS.map(elementSteps)).mount(document.body.appendChild(document.createElement("div")));

createRoot(document.getElementById("root")).render(
  STEPS.map((current) => (
    <section key={current}>
      <Steps current={current} items={titles("Ant", current).map((title) => ({ title }))} />
      <Stepper activeStep={current}>
        {titles("MUI", current).map((title, at) => (
          <Step key={at}>
            <StepLabel>{title}</StepLabel>
          </Step>
        ))}
      </Stepper>
    </section>
  )),
);
