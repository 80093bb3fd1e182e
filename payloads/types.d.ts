/** A state's name, and its value or `true` for a bare flag. */
type State = [string, string | number | boolean];

/** Something that gets a number when it is shown. */
interface Control {
  el: Element;
  kind: string;
  name: string;
  states: State[];
  /** Set when the control heads a group of lines. */
  group?: Group;
  /** What its number stands for, once it has one. */
  entry?: Entry;
}

/** A run of text, a control, or `null` for the border between two cells. */
type Part = string | Control | null;

interface Line {
  parts: Part[];
  /** The text nodes and elements that the line was made from. */
  sources: Node[];
  /** The mark of a heading, an alert or a row, with its space; or nothing. */
  lead: string;
  group: Group | null;
  /** Whether a line break of preformatted text begins or ends it. */
  pre: boolean;
  /** The parts of the lines that it was joined from, if it was. */
  joined?: Part[][];
  /** What it says, without numbers; worked out on demand. */
  key: string | null;
  /** Whether the caller has been given it. */
  shown: boolean;
}

/** The lines from `start` up to `end`, which belong to a table, list, dialog and so on. */
interface Group {
  el: Element;
  kind: string;
  parent: Group | null;
  start: number;
  end: number;
  /** Whether its first line is a control that stands for it. */
  headed: boolean;
  table?: import("./text/tables.js").Table;
}

/** The page, or its modal, as lines. */
interface Reading {
  lines: Line[];
  groups: Group[];
  modal: Element | null;
  /** Why the walk stopped short, if it did. */
  limit: string;
}

/** What the identities of the elements in one row share. */
interface Row {
  ref: WeakRef<Element>;
  text: string;
  /** The id that the page gives the record, if it gives one. */
  key: string;
  /** The text of each row of its list, and how many rows have it. */
  siblings: Map<string, number>;
  /** How the rows on either side begin. */
  neighbours: string;
  /** The title of the card or the outer row that holds it. */
  outer: string;
  outerNode: WeakRef<Node> | null;
}

/** An element's place in the page's structure: see identity.js. */
interface Identity {
  row: Row | null;
  /** Whether the records beside its own have such a control too. */
  isRepeated: boolean;
  /** The text of its row, or else the text that is around it, and the element that has that text. */
  record: string;
  recordNode: WeakRef<Element> | null;
  /** How many levels above it that element is, or -1. */
  depth: number;
  /** What the field holds that names its row, where the row has no text. */
  field: string | null;
  /** The labels of the controls on either side, where it has no row. */
  neighbours: string;
  /** The headings that it comes under. `local` is the nearest, unless that heads the whole page. */
  section: { refs: WeakRef<Element>[]; text: string; local: string } | null;
  landmark: string;
  /** Its parent's tag and its own. */
  tags: string;
  /** The start of what an editor holds. */
  written: string;
  url: string;
  label: string;
  href: string | null;
}

/** What a number stands for. */
interface Entry {
  number: number;
  ref: WeakRef<Element>;
  kind: string;
  name: string;
  guessed: boolean;
  /** What a text field held when it was last shown. */
  value: string;
  /** Its place, and the place that it had when it was last shown. */
  identity: Identity;
  seen: Identity;
  /** `store.version` when it was numbered, and when it was last shown. */
  born: number;
  shown: number;
  /** `store.version` when `identity` was worked out, and when it was last found to hold. */
  placed: number;
  checked: number;
  /** Its node now stands for another record. */
  retired: boolean;
  /** The caller has been told that its label changes by itself. */
  warned: boolean;
  /** A twin has taken it over since it was last shown. */
  isTwin: boolean;
}

/** What a cut's number stands for: the lines between two nodes. */
interface Span {
  from: WeakRef<Node>;
  to: WeakRef<Node>;
}

interface Store {
  channel: string;
  next: number;
  version: number;
  entries: Map<number, Entry>;
  entryOf: WeakMap<Element, Entry>;
  spans: Map<number, Span>;
  spansFrom: WeakMap<Node, number[]>;
  closedRoots: WeakMap<Element, ShadowRoot>;
  listeners: WeakMap<Node, number>;
  delegated: string;
  /** Nodes that listen as a framework's root does, on behalf of what is in them. */
  roots: WeakRef<Element>[];
  hoverTriggers: WeakSet<Element>;
  secrets: WeakSet<Element>;
  /** The kinds and names of the controls that have been repeated from row to row. */
  repeated: Set<string>;
  /** `version` when a reply last showed the page, or its changes. */
  reported: number;
  /** Fields that have had input since their form was last submitted. */
  edited: Set<Element>;
}

type Point = Api.Point;
type Described = Api.Described;
type Printed = Api.Printed & { elements: Described[]; frame: number };

/** What causes.js reports. */
interface Pending {
  /** A request that the action started and that is still open, or nothing. */
  request: string;
  /** Whether a short timer or frame callback is. */
  timer: boolean;
  /** Milliseconds until a loop that the action started next runs, or -1. */
  loop: number;
  /** Milliseconds until the action's next timer of over 100 ms fires, repeating or not, or -1. */
  later: number;
  /** An open request of a loop that the action started. */
  poll: string;
  /** Whether that request, or `request`, is the reading of a stream. */
  stream?: boolean;
  /** Whether a worker has yet to answer a message of the action's. */
  worker?: boolean;
  /** Whether a loop that the action started runs at every frame. */
  drawing?: boolean;
  /** Whether anything at all is scheduled or in flight, whatever started it. */
  busy: boolean;
  /** Milliseconds until the next work that is no ticker's, 0 while a request is open, or -1. */
  due?: number;
  /** Milliseconds until the last of the action's timers that could be timing a held press, or -1. */
  held?: number;
  /** Whether a timer or frame callback has run within the last few frames. */
  lively: boolean;
  /** Whether a script may have changed a style rule; missing where that is not known. */
  rulesEdited?: boolean;
  /** How many shadow roots scripts have attached; missing where that is not known. */
  shadows?: number;
  /** How many presses of the pointer the window has had. */
  presses?: number;
  /** The scheme of an app that the action has tried to open, or nothing. */
  app?: string;
  /** Whether the action has sent a message to a socket or a worker, or drawn on a canvas. */
  passedOn?: boolean;
}

declare var browserdStore: Store | undefined;
declare var browserdStop: AbortController | undefined;
