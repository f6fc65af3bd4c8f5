// What src/report/ puts in the page.

interface Page {
  ledger: string;
  summary: string;
  problems: Problem[];
  /** In the order of a walk down the tree. Everything else names a task by its index here. */
  tasks: Task[];
  handoffs: Handoff[];
  last: number;
  looks: Look[];
  marks: Mark[];
  commits: Caption[];
}

interface Problem {
  severity: "error" | "notice";
  heading: string;
  task: number | null;
  text: string;
  steps: { purpose: string; command: string }[];
}

interface Task {
  id: string;
  short: string;
  title: string;
  result: string;
  parent: number | null;
  /** This and the next two are for its whole subtree. */
  usd: number;
  cost: string;
  spent: string;
  steps: Step[];
  marks: Mark[];
}

type Step = [position: number, look: number, ownCost: string];

interface Look {
  status: string;
  standing: string;
  link: string;
  context: string;
}

interface Mark {
  position: number;
  kind: "death" | "failure" | "verdict";
  text: string;
}

interface Caption {
  position: number;
  heading: string;
  events: string[];
}

interface Handoff {
  child: string;
  parent: number;
  position: number;
  state: string;
  finding: string;
  error: string;
  evidence: { field: string; before: string; observed: string | null; differs: boolean }[];
}
