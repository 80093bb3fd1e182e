// The fields of view.proto and session.proto that the page reads, as JSON.
interface Watched {
  tabs: { number: number; title: string; url: string; current: boolean }[];
  steps: string[];
  yours: boolean;
  held_by_another: boolean;
  handoff_reason: string;
  handoff_prompt_id: string;
  handoff_outcome: string;
  open_dialog?: { prompt_id: string; type: string; message: string };
  dialog_default?: string;
  notice: string;
  picker?: Picker;
  loading: boolean;
  download?: { name: string; state: string };
  page_width: number;
  held_writes: HeldWrite[];
}

interface HeldWrite {
  id: number;
  method: string;
  url: string;
  body: string;
  body_bytes: number;
  body_is_cut: boolean;
}

interface Picker {
  kind: string;
  name: string;
  value: string;
  options: string[];
  labels: string[];
  multiple: boolean;
  prompt_id: string;
}

interface Listed {
  sessions: { name: string; title: string; state: string; handoff_reason: string; held_writes: number }[];
  /** Set if the link opens one session alone. */
  only?: string;
}

/** A failure, as wording.py describes it. */
interface Problem {
  /** A sentence for the person. */
  error: string;
  /** Whether it may end by itself, as when the broker is being restarted. */
  is_passing?: boolean;
  /** Whether it is also certain that the call did nothing. */
  may_retry?: boolean;
  /** Whether the link's hand-off is over because the person has finished it. */
  is_done?: boolean;
}

/** The parts that have changed since the last poll. */
interface News {
  listed?: Listed | Problem;
  state?: Watched | Problem;
  jpeg?: string;
  copied?: string;
}

interface Position {
  clientX: number;
  clientY: number;
}

type MouseKind = "move" | "down" | "up" | "wheel";
