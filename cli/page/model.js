// The page's data, arranged for looking things up.

/** Shown in place of a value that did not fit in the page. */
const LEFT_OUT = "(left out)";

/**
 * A task's field as of a position.
 * @param {Task} task
 * @param {Field} field
 * @param {number} position
 */
function valueAt(task, field, position) {
  const value = latest(task.fields[field] ?? [], (value) => value[0], position);
  const text = value ? (value[1] ?? LEFT_OUT) : "";
  return text || (field === "title" && task.erased ? "(erased)" : "");
}

/**
 * A task's status, with its outcome, its owner or why it has no owner.
 * @param {Task} task
 * @param {number} position
 */
function statusOf(task, position) {
  const [status, outcome] = [valueAt(task, "status", position), valueAt(task, "outcome", position)];
  const standing = status ? valueAt(task, "standing", position) : "not made yet";
  const rest = outcome ? outcome : element("bdi", "faint", standing);
  return element("span", `status ${status} ${outcome}`, status, " ", rest);
}

class Model {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    /** @type {Map<string, Task>} */
    this.byId = new Map(page.tasks.map((row) => [row.id, { ...row, above: undefined, below: [], depth: 0, index: 0 }]));
    /** Trees with problems come first, and then those that changed last. @type {Task[]} */
    this.roots = [];
    /** Every task, each before its children. @type {Task[]} */
    this.tasks = [];
    this.buildTrees();

    /** @type {Map<number, [Task | undefined, EventSummary][]>} */
    this.events = new Map();
    for (const task of [undefined, ...this.tasks]) {
      for (const event of (task ?? page.ledger).events) {
        if (!this.events.has(event[0])) this.events.set(event[0], []);
        this.events.get(event[0])?.push([task, event]);
      }
    }

    this.end = page.last + Number(page.unrecorded);
    const isWhole = page.left_out === null;
    const born = this.tasks.reduce((least, task) => Math.min(least, task.made - 1), this.end);
    this.first = isWhole || this.tasks.length === 0 ? page.first : Math.max(page.first, born);
    this.commits = page.commits.filter(([position]) => position >= this.first);
    /** The positions at which something on the page happened. */
    this.stops = [...new Set([this.first, ...this.commits.map(([position]) => position), page.last, this.end])];
  }

  buildTrees() {
    for (const task of [...this.byId.values()].sort((a, b) => a.made - b.made)) {
      task.above = task.parent === null ? undefined : this.byId.get(task.parent);
      (task.above?.below ?? this.roots).push(task);
    }
    const troubled = this.page.problems.flatMap(({ listed }) => listed.map(({ task }) => task));
    const urgency = new Map(troubled.reverse().map((task, index) => [task, this.page.last + 2 + index]));
    /** @param {Task} task */
    const weight = (task) => urgency.get(task.id) ?? task.fields.status?.at(-1)?.[0] ?? 0;
    const trees = this.roots.map((root) => {
      const [walked, next] = [/** @type {Task[]} */ ([]), [root]];
      for (let task = next.pop(); task; task = next.pop()) {
        task.depth = task.above ? task.above.depth + 1 : 0;
        walked.push(task);
        for (const child of task.below.toReversed()) next.push(child);
      }
      return { walked, weight: walked.reduce((most, task) => Math.max(most, weight(task)), 0) };
    });
    this.tasks = trees.sort((a, b) => b.weight - a.weight).flatMap(({ walked }) => walked);
    this.tasks.forEach((task, index) => (task.index = index));
  }

  /**
   * A commit's time and host, if the page has them.
   * @param {number} position
   */
  stamp(position) {
    const commit = latest(this.commits, (commit) => commit[0], position);
    return commit?.[0] === position ? { time: commit[1], host: commit[2] } : undefined;
  }

  /**
   * A position's label: `#N`, or "unrecorded" for the extra position after the last commit.
   * @param {number} position
   */
  named(position) {
    return position > this.page.last ? "unrecorded" : `#${position}`;
  }

  /** @param {string} id */
  short(id) {
    return this.byId.get(id)?.short ?? id;
  }
}
