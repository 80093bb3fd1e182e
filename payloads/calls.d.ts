// Written by scripts/generate from broker/page/api.py and values.py. Do not edit.
declare namespace Api {
  type Answer<T> = T | Promise<T>;
  type Described = [number: number, kind: string, name: string, states: Array<[string, string | number | boolean]>, isNew: boolean];
  interface Mention {
    text: string;
    element: Described;
  }
  interface Spot {
    inside: boolean;
    mention: Mention | null;
  }
  interface Target {
    number?: number;
    css?: string;
  }
  interface Point {
    x: number;
    y: number;
  }
  interface Search {
    text: string;
    kind: string;
    scoping: boolean;
    nearest: boolean;
    maxHits: number;
    css?: string;
    anchor?: number;
    anchorText?: string;
    reach?: "inside" | "row" | "section";
  }
  interface Hit {
    text: string;
    element: Described;
    shown: string;
  }
  interface Near {
    text: string;
    element: Described;
    score: number;
  }
  interface Matches {
    rank: number;
    isPartial: boolean;
    isUsable: boolean;
    count: number;
    hits: Array<Hit>;
    nearest: Array<Near>;
    frames: Array<[number, boolean]>;
    nextWork: number;
    hasModal: boolean;
  }
  interface Located {
    number: number;
    inner: Point | null;
  }
  interface Aim {
    x: number;
    y: number;
    scrolled?: boolean;
    leavesField?: boolean;
  }
  interface Box {
    x: number;
    y: number;
    width: number;
    height: number;
  }
  interface Mark {
    x: number;
    y: number;
    width: number;
    height: number;
    number?: number;
    isFrame?: boolean;
    inside?: boolean;
  }
  interface Needs {
    mayBeDisabled?: boolean;
    anyPart?: boolean;
    press?: boolean;
    offset?: Point;
    text?: string;
    byMiddle?: boolean;
  }
  interface LocatorCalls {
    calls: Array<[string, string | number | null, Record<string, string | boolean>]>;
    fragile: boolean;
  }
  interface Identity {
    calls: Array<[string, string | number | null, Record<string, string | boolean>]>;
    fragile: boolean;
    part: Array<[string, string | number | null, Record<string, string | boolean>]>;
    secret: boolean;
    facts: Record<string, string | boolean | Array<string>>;
  }
  interface Hovered {
    text: string;
    element: Described;
    point: Aim;
    identity: Identity;
  }
  interface FieldFacts {
    takes: "nothing" | "option" | "file" | "picked" | "steps" | "tick" | "text";
    isRich: boolean;
    holdsText: boolean;
    readonly: boolean;
    focused: boolean;
    checked: boolean | "mixed";
    disabled: boolean;
    multiple: boolean;
    multiline: boolean;
    hasList: boolean;
    isRating: boolean;
    leadsAway: boolean;
  }
  interface Option {
    number: number;
    name: string;
    disabled: boolean;
    selected: boolean;
  }
  interface Listed {
    isOpen: boolean;
    isDeclared: boolean;
    multiple: boolean;
    matches: Array<Option>;
    chip: string;
    isMarked: boolean;
    mayBeHighlight: boolean;
    isMovedToBox: boolean;
    others: Array<Option>;
    otherChips: Array<Option>;
    branches: Array<Option>;
    labels: Array<string>;
    filter: number;
    filterText: string;
    shown: string;
    showsChosen: boolean;
  }
  interface SliderState {
    now: number | null;
    text: string;
    hasText: boolean;
    min: number | null;
    max: number | null;
    track: Array<Point>;
    takesKeys: boolean;
    isInFieldsPopup: boolean;
  }
  interface Rating {
    star: number;
    score: number;
    best: number;
    isNative: boolean;
    isChosen: boolean | null;
  }
  interface Expandable {
    owner: Mention | null;
    isOpen: boolean | null;
    sign: number;
    takesArrows: boolean;
    takesClick: boolean;
    hasPopup: boolean;
  }
  interface DragResult {
    hasReacted: boolean;
    hasSelected: boolean;
  }
  interface Taken {
    text: string;
    element: Described;
    twin: boolean;
  }
  interface Prepared {
    text: string;
    element: Described;
    twin: boolean;
    identity: Identity;
    field: FieldFacts;
    needsNoPointer: boolean;
    aim: Aim | null;
    missedMessages: Array<string>;
  }
  interface Underway {
    what: "download" | "app" | "request" | "stream" | "worker" | "animation" | "timers" | "loop" | "sign" | "blank" | "later";
    url?: string;
    ms?: number;
  }
  interface Entry {
    needsKeys: boolean;
    heedsOnlyKeys: boolean;
    isCode: boolean;
    room: number;
    secret: boolean;
    empty: boolean;
  }
  interface ReadBack {
    verdict: "exact" | "reformatted" | "taken" | "relayed" | "rejected";
    field: Mention | null;
    fields?: number;
  }
  interface KeptValue {
    field: Mention;
    isKept: boolean;
    boxesSet: number;
  }
  interface HighlightPlan {
    by: "pointer" | "pointer alone" | "keys" | "field" | "script";
    matches: number;
    start: Point | null;
    end: Point | null;
  }
  interface SliderMove {
    value: string;
    key: string;
  }
  interface ScrollPlan {
    pane: Mention | null;
    possible: boolean;
    pixels: number;
    point: Point | null;
    byNotches?: boolean;
  }
  interface Scrolled {
    moved: number;
    left: number;
  }
  interface Printed {
    text: string;
    elements?: Array<Described>;
    frame?: number;
    frameTail?: number;
    backdrop?: Array<number>;
    change?: "added" | "removed" | "unprompted" | "cut";
  }
  interface ViewOptions {
    budget?: number;
    within?: number;
    find?: string;
    findAll?: string;
    text?: boolean;
    urls?: boolean;
    elements?: boolean;
    header?: string;
    again?: boolean;
    afterStep?: boolean;
    backdrop?: Array<number>;
  }
  interface Shown {
    printed: Array<Printed>;
    size: number;
    captcha: boolean;
    missedMessages: Array<string>;
    digest: number;
  }
  interface PageView {
    printed: Array<Printed>;
    size: number;
    captcha: boolean;
    missedMessages: Array<string>;
    digest: number;
    header: string;
    title: string;
    url: string;
    cut: boolean;
    isPdf: boolean;
  }
  interface PageFacts {
    title: string;
    texts: Record<string, Array<string>>;
    messages: Array<string>;
    unprompted: Array<string>;
  }
  interface TableData {
    rows: Array<Array<string>>;
    headers: number;
    declaredRows: number;
    lateRows: number;
    missingColumns: number;
    finished: boolean;
    settled: boolean;
  }
  interface Content {
    text: string;
    isWhole: boolean;
  }
  interface Markup {
    html: string;
    baseUrl: string;
    unexpressed: Array<string>;
    isWhole: boolean;
  }
  interface ChangeOptions {
    budget: number;
    scrolled: boolean;
    waited: boolean;
  }
  interface PageChanges {
    printed: Array<Printed>;
    size: number;
    captcha: boolean;
    missedMessages: Array<string>;
    digest: number;
    url: string;
    caused: boolean;
    redrawn: string;
    frames: Array<number>;
    cutFrames: Array<number>;
    title: string | null;
  }
  interface Survey {
    closedRoots: boolean;
    sheets: Array<string>;
    elements: number;
    overlay: string;
  }
  interface Observed {
    text: string;
    element: Described;
    visible: boolean;
    states: Record<string, string>;
    content: string;
    textsHeld: Array<string>;
    identity: Identity;
  }
  interface Finding {
    kind: string;
    text: string;
    mention: Mention | null;
  }
  interface Timings {
    metrics: Record<string, number>;
    findings: Array<Finding>;
  }
  interface Details {
    text: string;
    element: Described;
    tag: string;
    attributes: Array<[string, string]>;
    styles: Array<[string, string]>;
  }
  interface LoginForm {
    origin: string;
    rank: number;
    user: number;
    userHints: string;
    password: number;
    fresh: Array<number>;
    room: number;
    code: Array<number>;
    submit: number;
  }
  interface Logins {
    form: LoginForm | null;
    frames: Array<number>;
  }
  interface SecretDigests {
    multipliers: [number, number];
    digests: Array<[number, number, number]>;
  }
  interface Calls {
    view: (options: ViewOptions) => Answer<PageView>;
    changes: (options: ChangeOptions) => Answer<PageChanges | null>;
    shows: (text: string, evenIfTyped: boolean) => Answer<boolean>;
    marks: (beyondTheViewport: boolean) => Answer<Array<Mark>>;
    findLogin: (signUp: boolean) => Answer<Logins>;
    findNamed: (search: Search) => Answer<Matches>;
    mentionDropdown: (chosen: string) => Answer<Mention | null>;
    listed: (number: number, label: string, chosen: Array<string>, isFirst: boolean) => Answer<Listed>;
    planExpansion: (number: number) => Answer<Expandable>;
    isExpanded: (number: number) => Answer<boolean | null>;
    panesToSearch: (number: number) => Answer<Array<number>>;
    fieldLabelledBy: (number: number) => Answer<number>;
    fieldsNear: (number: number) => Answer<Array<string>>;
    readTable: (number: number, ms: number) => Answer<TableData>;
    findRecorded: (calls: Array<[string, string | number | null, Record<string, string | boolean>]>) => Answer<Array<number>>;
    observe: (number: number, texts: Array<string>) => Answer<Observed>;
    auditLayout: () => Answer<Array<Finding>>;
    auditAccessibility: () => Answer<Array<Finding> | null>;
    timings: () => Answer<Timings>;
    mentionHanded: () => Answer<Array<string>>;
    survey: () => Answer<Survey>;
    pageFacts: (onlyIfChanged: boolean) => Answer<PageFacts | null>;
    noteForeignSheet: (url: string, text: string) => unknown;
    has: (number: number) => Answer<boolean>;
    frames: () => Answer<Array<number>>;
    take: (target: Target) => Answer<Taken>;
    mention: (number: number) => Answer<Mention>;
    spotAt: (point: Point) => Answer<Spot>;
    contentOf: (number: number) => Answer<Content>;
    markupOf: (number: number) => Answer<Markup>;
    fetchDocument: (maxBytes: number) => Answer<string>;
    lastSeen: (number: number) => Answer<[string, string]>;
    slowestTick: () => Answer<number>;
    isPdf: () => Answer<boolean>;
    findAt: (point: Point) => Answer<Located | null>;
    findFocus: () => Answer<Located | null>;
    pixelScale: () => Answer<number>;
    mentionFocus: () => Answer<Mention | null>;
    focusIsSecret: () => Answer<boolean>;
    hasUnsentInput: () => Answer<boolean>;
    objectsToUnloading: () => Answer<boolean>;
    details: (number: number) => Answer<Details>;
    box: (number: number) => Answer<Mark>;
    throughFrame: (number: number, boxes: Array<Mark>) => Answer<Array<Mark>>;
    locator: (number: number) => Answer<LocatorCalls>;
    isTransformed: (number: number) => Answer<boolean>;
    drawMarks: (png: string, shown: Box, marks: Array<Mark>) => Answer<string>;
    canonical: (kind: "locale" | "timezone", name: string) => Answer<string>;
    prepare: (target: Target, needs: Needs | null) => Answer<Prepared>;
    arm: () => Answer<Array<string>>;
    aim: (number: number, needs: Needs) => Answer<Aim>;
    aimAgain: (number: number) => Answer<Aim | null>;
    aimThrough: (frame: number, point: Point, element: string, press: boolean) => Answer<Aim>;
    hoverPoint: (number: number, text: string) => Answer<Hovered | null>;
    handleOf: (number: number) => Answer<number>;
    beginDrag: () => unknown;
    holdWanted: () => Answer<number>;
    dropPoint: (number: number, text: string, source: number, offset: Point | null, scroll: boolean) => Answer<Point | null>;
    watchDrop: () => unknown;
    wasReadingStopped: () => Answer<boolean>;
    areObserversCalled: () => Answer<boolean>;
    isBusy: () => Answer<boolean>;
    isBehindShownModal: (number: number) => Answer<boolean>;
    nextWork: () => Answer<number>;
    isMac: () => Answer<boolean>;
    sliderState: (number: number, wanted: string) => Answer<SliderState>;
    isBehindPeer: (number: number) => Answer<boolean>;
    ratingOf: (number: number, score: string) => Answer<Rating>;
    nextFrame: () => unknown;
    fieldFacts: (number: number) => Answer<FieldFacts>;
    beginEntry: (number: number, where: "instead" | "end" | "caret", secret: boolean, text: string) => Answer<Entry>;
    selectEntered: () => Answer<boolean>;
    planScroll: (number: number, edge: "above" | "below" | "left" | "right", pages: number) => Answer<ScrollPlan>;
    noteScrollStart: () => unknown;
    planHighlight: (number: number, text: string) => Answer<HighlightPlan>;
    activate: (number: number) => Answer<string>;
    paste: (text: string) => unknown;
    pasteFormatted: (html: string, text: string) => unknown;
    isOnBlankLine: () => Answer<boolean>;
    enteredMarkup: () => Answer<Markup>;
    prefill: (text: string) => Answer<boolean>;
    pick: (number: number, text: string) => Answer<string>;
    approach: (number: number, text: string) => Answer<SliderMove>;
    holdSlider: (number: number, value: string) => Answer<Point | null>;
    choose: (number: number, labels: Array<string>) => Answer<string>;
    scrollList: (number: number, toTop: boolean) => Answer<boolean>;
    stepPane: (number: number, lengths: number) => Answer<number>;
    domVersion: () => Answer<number>;
    reveal: (number: number, text: string) => unknown;
    takeFocus: (number: number) => Answer<boolean>;
    scrollDirectly: (pixels: number) => unknown;
    clearSelection: () => unknown;
    selectPlanned: () => unknown;
    admit: (number: number, origin: string, focus: boolean, text: string) => Answer<boolean>;
    liftGuard: () => Answer<"hit" | "replaced" | "slipped" | "missed" | "lost" | "unseen">;
    settle: (ms: number, loading: boolean, gotNoInput: boolean) => Answer<Underway | null>;
    noteHover: () => unknown;
    hasReacted: () => Answer<boolean>;
    sawDrop: () => Answer<boolean>;
    dragResult: () => Answer<DragResult>;
    readBack: (text: string, replace: boolean) => Answer<ReadBack>;
    endEntry: () => Answer<number>;
    confirmValue: (number: number, wanted: string | boolean) => Answer<KeptValue>;
    finishScroll: () => Answer<Scrolled>;
    holdsPlanned: (whole: boolean) => Answer<boolean>;
  }
}
