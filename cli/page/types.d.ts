// What src/report/ puts in the page. Times are in milliseconds.

interface Page {
  name: string;
  summary: string;
  left_out: { note: string; command: string }[];
  /** The start of a command that reads this ledger. */
  program: string;
  /** The last position that a trim has dropped, or 0. */
  base: number;
  /** How many tasks the page is about, which may be more than it has. */
  total: number;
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
  | "labels" | "link" | "context" | "limits" | "unread" | "cost" | "subtree" | "tokens"
  | "trouble" | "budget" | "questions" | "steps";

interface TaskHistory {
  /** The values of each field. A value holds from its position on, and null stands for values that are left out. */
  fields: Partial<Record<Field, [position: number, value: string | null][]>>;
  events: EventSummary[];
  /** How many earlier events are left out. */
  earlier: number;
  /** Whether only the fields of the task's row in the tree did fit. */
  bare?: true;
}

/** `about` names the child of a handoff. */
type EventSummary = [position: number, kind: string, details: string, about?: string];

type Amount = [usd: number, words: string];

interface Row extends TaskHistory {
  id: string;
  short: string;
  parent: string | null;
  /** The id as a shell needs it, if that differs. */
  quoted?: string;
  made: number;
  children: number;
  /** Every kind of problem that the task has at the end. */
  stuck?: string[];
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
  /** The position that the address names, if the page cannot show it. */
  absent: string;
  task: string;
  search: string;
  statuses: string[];
  axis: "commits" | "time";
}

type Navigate = (change: Partial<View>) => void;
