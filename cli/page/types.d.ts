// What src/report/ puts in the page. Times are in milliseconds.

interface Page {
  name: string;
  summary: string;
  left_out: string | null;
  damage: string | null;
  /** Worst first. */
  problems: ProblemGroup[];
  handoffs: Handoff[];
  first: number;
  last: number;
  /** Whether there is one more step after `last`, for what nobody has recorded. */
  unrecorded: boolean;
  now: number;
  tasks: Row[];
  ledger: TaskHistory;
  commits: [position: number, time: number, host: string][];
}

interface ProblemGroup {
  kind: string;
  /** It may be more than are listed. */
  count: number;
  listed: Problem[];
}

interface Problem {
  task: string;
  /** Null if nobody has recorded its start. */
  since: number | null;
  text: string;
  steps: { purpose: string; command: string }[];
}

type Field =
  | "status" | "outcome" | "standing" | "title" | "result" | "reason" | "note"
  | "labels" | "link" | "context" | "limits" | "unread" | "cost" | "tokens";

interface TaskHistory {
  /** Each value holds from its position on. Null stands for values that are left out. */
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

// What the scripts make of it.

interface Task extends Row {
  /** Its parent, if the page has it. */
  above: Task | undefined;
  below: Task[];
  depth: number;
  /** Its place in a walk down the tree. */
  index: number;
}

/** All that the address holds. */
interface View {
  at: number;
  task: string;
  search: string;
  statuses: string[];
  axis: "commits" | "time";
}

type Navigate = (change: Partial<View>) => void;
