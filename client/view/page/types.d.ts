// What the page reads of view.proto and session.proto, as JSON.
interface Watched {
  jpeg: string;
  tabs: { number: number; title: string; url: string; current: boolean }[];
  steps: string[];
  yours: boolean;
  held_by_another: boolean;
  handoff_reason: string;
  handoffs: number;
  dialog: string;
  dialog_default?: string;
  notice: string;
  picker?: Picker;
  copied?: string;
  page_width: number;
}

interface Picker {
  kind: string;
  name: string;
  value: string;
  options: string[];
  multiple: boolean;
}

interface Listed {
  sessions: { name: string; title: string; handoff_reason: string }[];
  /** Set if the link opens one session alone. */
  only?: string;
  problem?: string;
}

type MouseKind = "move" | "down" | "up" | "wheel";
