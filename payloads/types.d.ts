/** A state's name, and its value or `true` for a bare flag. */
type State = [string, string | number | boolean];

/** Something that gets a number when it is shown. */
interface Control {
  el: Element;
  kind: string;
  name: string;
  states: State[];
  /** The group of lines that the control heads, if it heads one. */
  group?: Group;
  /** For a frame, this is the colour behind it, if that is plain. */
  backdrop?: number[] | null;
  /** The entry of the control's number, once it has one. */
  entry?: Entry;
}

/** A run of text, a control, or `null` for the border between two cells. */
type Part = string | Control | null;

/** One line of a reading, before it is printed. */
interface Line {
  parts: Part[];
  /** The text nodes and elements that the line was made from. */
  sources: Node[];
  /** The mark of a heading, an alert, a row or a cut, with its space; or nothing. */
  lead: string;
  group: Group | null;
  /** Whether a line break of preformatted text begins or ends the line. */
  pre: boolean;
  /** The nesting depth of the list item that the line begins. */
  depth: number;
  /** For one line of a text of several, these are its top and bottom as shares of that text's height. */
  share?: [number, number];
  /** The ruby annotations of the line's words. */
  readings?: string[];
  /** The parts of each line that this one was joined from, if it was. */
  joined?: Part[][];
  /** The line's content without numbers, which is worked out on demand. */
  key: string | null;
  /** Whether the caller has been given the line. */
  shown: boolean;
}

/** The lines from `start` up to `end`, which belong to a table, list, dialog and so on. */
interface Group {
  el: Element;
  kind: string;
  parent: Group | null;
  start: number;
  end: number;
  /** Whether the group's first line is a control that stands for the group. */
  headed: boolean;
  scrolls?: boolean;
  /** Whether the group scrolls within a small part of the window, as a list of options does. */
  isSmall?: boolean;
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
  /** The text of each row of this row's list, and how many rows have that text. */
  siblings: Map<string, number>;
  /** How the rows on either side begin. */
  neighbours: string;
  /** The title of the card or the outer row that holds this row. */
  outer: string;
  outerNode: WeakRef<Node> | null;
}

/** An element's place in the page's structure: see identity.js. */
interface Identity {
  row: Row | null;
  /** Whether the records beside the element's own have such a control too. */
  isRepeated: boolean;
  /** The text of the element's row, or else the text around it. `recordNode` is the element with that
   * text. */
  record: string;
  recordNode: WeakRef<Element> | null;
  /** How many levels above the element `recordNode` is, or -1. */
  depth: number;
  /** The value of the field that names the element's row, where the row has no text. */
  field: string | null;
  /** The labels of the controls on either side, where the element has no row. */
  neighbours: string;
  /** The headings that the element comes under. `local` is the nearest, unless that heads the whole page. */
  section: { refs: WeakRef<Element>[]; text: string; local: string } | null;
  landmark: string;
  /** The tags of the element's parent and of the element. */
  tags: string;
  /** The element's `name`, `title` and `data-*` attributes, which may tell it from others in its record. */
  attributes: string;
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
  /** The element's current identity. `seen` is the one that it had when it was last shown. */
  identity: Identity;
  seen: Identity;
  /** The `store.version` when the element was numbered. `shown` is the version when it was last shown. */
  born: number;
  shown: number;
  /** The `store.version` when `identity` was worked out. `checked` is the version when it was last
   * validated. */
  placed: number;
  checked: number;
  /** Whether the entry's node now stands for another record. */
  retired: boolean;
  /** Whether the caller has been told that the element's label changes by itself. */
  warned: boolean;
  /** Whether a twin has taken the number over since it was last shown. */
  isTwin: boolean;
}

/** What a cut's number stands for: the lines between two nodes. */
interface Span {
  from: WeakRef<Node>;
  to: WeakRef<Node>;
}

/** The state that is kept for a document, and that outlives the broker. */
interface Store {
  /** The name of the events by which the isolated world talks to causes.js. */
  channel: string;
  /** The next number to give. */
  next: number;
  /** A counter that grows whenever the DOM changes. */
  version: number;
  entries: Map<number, Entry>;
  entryOf: WeakMap<Element, Entry>;
  spans: Map<number, Span>;
  /** The numbers of the cuts that begin at each node. */
  spansFrom: WeakMap<Node, number[]>;
  /** The closed shadow roots that the broker has found, by host. */
  closedRoots: WeakMap<Element, ShadowRoot>;
  /** The kinds of event that each node listens for, as the bits in dom/store.js. */
  listeners: WeakMap<Node, number>;
  /** The nodes that listen for `keyup`, and not for `input`. */
  keyListeners: WeakSet<Node>;
  /** A selector for the elements whose clicks a delegated listener handles, or "". */
  delegated: string;
  /** In a frame, this is the colour that the page around it paints behind it, if that is plain. */
  backdrop: number[] | null;
  /** Nodes that listen as a framework's root does, on behalf of what is in them. */
  roots: WeakRef<Element>[];
  /** The elements that show a hidden menu while they are hovered. */
  hoverTriggers: WeakSet<Element>;
  /** The fields whose values must never be shown. */
  secrets: WeakSet<Element>;
  /** The kinds and names of the controls that have been repeated from row to row. */
  repeated: Set<string>;
  /** The `version` when a reply last showed the page, or its changes. */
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
  /** Whether a short timer or a frame callback of the action's is pending. */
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
  /** Whether any work that is no ticker's is in flight or due within five seconds, whatever started it. */
  busy: boolean;
  /** Milliseconds until the next work that is no ticker's, 0 while a request is open, or -1. */
  due?: number;
  /** Milliseconds until the last of the action's timers that could be timing a held press, or -1. */
  held?: number;
  /** Whether a timer or frame callback has run within the last few frames. */
  lively: boolean;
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
