// What src/report/ puts in the page. Times are in milliseconds.

interface Page {
  name: string;
  summary: string;
  left_out: string | null;
  damage: string | null;
  /** The problems by kind, worst first. */
  problems: ProblemGroup[];
  handoffs: Handoff[];
  first: number;
  last: number;
  /** Whether there is an extra position after `last`, for deaths and expiries that no host has recorded. */
  unrecorded: boolean;
  now: number;
  tasks: Row[];
  ledger: TaskHistory;
  commits: [position: number, time: number, host: string][];
}

interface ProblemGroup {
  kind: string;
  /** The number of problems of this kind, which may be more than are listed. */
  count: number;
  listed: Problem[];
}

interface Problem {
  task: string;
  /** When the problem began, or null if no host has recorded that. */
  since: number | null;
  text: string;
  steps: { purpose: string; command: string }[];
}

type Field =
  | "status" | "outcome" | "standing" | "title" | "result" | "reason" | "note"
  | "labels" | "link" | "context" | "limits" | "unread" | "cost" | "tokens";

interface TaskHistory {
  /** The values of each field. A value holds from its position on, and null stands for values that are left out. */
  fields: Partial<Record<Field, [position: number, value: string | null][]>>;
  events: EventSummary[];
  /** How many earlier events are left out. */
  earlier: number;
}

/** `about` names the child of a handoff. */
type EventSummary = [position: number, kind: string, details: string, about?: string];

type Amount = [usd: number, words: string];

interface Row extends TaskHistory {
  id: string;
  short: string;
  parent: string | null;
  made: number;
  erased?: true;
  spent?: { own: Amount; tree: Amount };
}

interface Handoff {
  child: string;
  parent: string;
  position: number;
  state: string;
  finding: string;
  error: string;
  evidence: { field: string; before: string; observed: string | null; differs: boolean }[];
}

// The types that the scripts build from that data.

interface Task extends Row {
  /** The task's parent, if the page has it. */
  above: Task | undefined;
  below: Task[];
  depth: number;
  /** The task's index in a depth-first walk of the trees. */
  index: number;
}

/** The state of the view, all of which is kept in the URL. */
interface View {
  at: number;
  task: string;
  search: string;
  statuses: string[];
  axis: "commits" | "time";
}

type Navigate = (change: Partial<View>) => void;
