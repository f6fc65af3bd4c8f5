// The page's data, arranged for looking things up.

/** Shown in place of a value that did not fit in the page. */
const LEFT_OUT = "(left out)";

/** Ends a text that was cut for want of room. */
const CUT = "\t";

/** @param {string} text */
function withEllipsis(text) {
  return text.replace(CUT, "…");
}

/**
 * A task's field as of a position, as the page stores it.
 * @param {Task} task
 * @param {Field} field
 * @param {number} position
 */
function storedAt(task, field, position) {
  const value = latest(task.fields[field] ?? [], (value) => value[0], position);
  return value ? value[1] : "";
}

/**
 * A task's field as of a position.
 * @param {Task} task
 * @param {Field} field
 * @param {number} position
 */
function valueAt(task, field, position) {
  return withEllipsis(storedAt(task, field, position) ?? LEFT_OUT) || (field === "title" && task.erased ? "(erased)" : "");
}

/**
 * A task's status, with its outcome, its owner or why it has no owner, and its troubles.
 * @param {Model} model
 * @param {Task} task
 * @param {number} position
 */
function statusOf(model, task, position) {
  const value = (/** @type {Field} */ field) => valueAt(task, field, position);
  const [status, outcome] = [value("status"), value("outcome")];
  const stuck = position === model.end ? (task.stuck ?? []).filter((kind) => kind !== status) : [];
  const troubles = [...new Set([value("budget"), ...value("trouble").split(", "), ...stuck])].filter(Boolean).join(", ");
  const flags = troubles ? [" ", element("strong", "trouble", troubles)] : [];
  const rest = outcome ? outcome : element("bdi", "faint", status ? value("standing") : "not made yet");
  const made = element("span", `status ${status} ${outcome}`, status, " ", rest, ...flags);
  made.title = made.textContent ?? "";
  return made;
}

/**
 * A cost. One with unpriced charges takes two lines.
 * @param {string} words
 */
function costOf(words) {
  return element("span", words.endsWith("unpriced") ? "cost unpriced" : "cost", words.replace(" + ", "\n+ "));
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
    /** How many tasks did not fit in the page at all. */
    this.missing = page.total - page.tasks.length;
    const born = this.tasks.reduce((least, task) => Math.min(least, task.made - 1), this.end);
    this.first = this.missing === 0 || this.tasks.length === 0 ? page.first : Math.max(page.first, born);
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

  /**
   * The command that shows a task as of a position.
   * @param {Task} task
   * @param {number} position
   */
  showCommand({ id, quoted = id }, position) {
    const { program, base, last } = this.page;
    const at = Math.min(Math.max(position, base + 1), last);
    return `${program} show --json --at ${at} ${id.startsWith("-") ? "-- " : ""}${quoted}`;
  }

  /**
   * The command that lists a task's events, with their whole texts.
   * @param {Task} task
   */
  logCommand({ id, quoted = id }) {
    return `${this.page.program} log --json --task=${quoted}`;
  }

  /**
   * The command that searches every task of the ledger.
   * @param {string} words
   * @param {string[]} statuses
   */
  searchCommand(words, statuses) {
    const text = words.trim() && ` --text='${words.trim().replaceAll("'", "'\\''")}'`;
    // The page's filters add up and the command's flags do not, so only one kind of filter can be passed on.
    const kinds = Object.entries({ status: STATUSES, outcome: OUTCOMES });
    const [flag] = kinds.find(([, kind]) => statuses.length > 0 && statuses.every((word) => kind.includes(word))) ?? [];
    return `${this.page.program} tasks${text}${flag ? ` --${flag} ${statuses.join(",")}` : ""}`;
  }

  /** @param {string} id */
  short(id) {
    return this.byId.get(id)?.short ?? id;
  }
}
