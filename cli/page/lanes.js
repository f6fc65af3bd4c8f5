// Draws a task's lane: a horizontal timeline of its statuses and notable events, by position or by time.

/** Roughly the width of a lane in pixels. Things that would fall on the same pixel are drawn once. */
const LANE_CELLS = 600;

/** The mark for each kind of event that has one. @type {Record<string, string | undefined>} */
const MARKS = {
  killed: "death",
  "host-died": "death",
  "commit-failed": "doubt",
  doubted: "doubt",
  "append-failed": "doubt",
  reconciled: "verdict",
  "append-classified": "verdict",
};

class Lanes {
  /**
   * @param {Model} model
   * @param {Navigate} navigate
   */
  constructor(model, navigate) {
    this.model = model;
    this.navigate = navigate;
    /** @type {View["axis"]} */
    this.axis = "commits";
    // A clock may be set back, but a lane never runs backwards.
    let reached = 0;
    this.times = model.commits.map(([position, time]) => ({ position, time: (reached = Math.max(reached, time)) }));
    const isOver = !model.page.unrecorded && model.tasks.every((task) => valueAt(task, "status", model.end) === "completed");
    this.began = this.times[0]?.time ?? model.page.now;
    // Unfinished work is drawn up to the present, so that a long silence is a long bar.
    this.ended = Math.max(reached, isOver ? this.began : model.page.now);
  }

  /**
   * How far along a lane a position is, from 0 to 1. The last position stands for the present.
   * @param {number} position
   */
  fraction(position) {
    const { first, end, page } = this.model;
    if (this.axis === "commits") return (Math.max(first, position) - first) / Math.max(1, end - first);
    if (position > page.last) return 1;
    const time = latest(this.times, (commit) => commit.position, position)?.time ?? this.began;
    return (time - this.began) / Math.max(1, this.ended - this.began);
  }

  /** @param {number} fraction */
  positionAt(fraction) {
    const { first, end } = this.model;
    if (this.axis === "commits" || fraction >= 1) return first + Math.round(fraction * (end - first));
    const time = this.began + fraction * (this.ended - this.began);
    return latest(this.times, (commit) => commit.time, time)?.position ?? first;
  }

  /** What the lanes span, in words. */
  span() {
    if (this.axis === "commits") return `#${this.model.first} to #${this.model.page.last}`;
    return `${duration(this.ended - this.began)} from ${clock(this.began)}`;
  }

  /** @param {number} position */
  cell(position) {
    return Math.round(LANE_CELLS * this.fraction(position));
  }

  /** @param {Task} task */
  draw(task) {
    /** @type {{ from: number, status: string }[]} */
    const spans = [];
    for (const [from, status] of task.fields.status ?? []) {
      if (spans.length > 1 && this.cell(spans[spans.length - 2].from) === this.cell(from)) spans.pop();
      spans.push({ from, status: status ?? "unknown" });
    }
    const drawn = spans.map(({ from, status }, index) => {
      const outcome = valueAt(task, "outcome", from);
      const span = element("i", `span ${status} ${outcome}`.trim());
      const [left, right] = [this.fraction(from), this.fraction(spans[index + 1]?.from ?? Infinity)];
      span.style.left = `${100 * left}%`;
      span.title = `${outcome || status} from ${this.model.named(from)}`;
      if (status === "completed") return span;
      span.style.width = `${100 * (Math.min(1, right) - left)}%`;
      if (this.axis === "time") span.title += `, for ${duration((right - left) * (this.ended - this.began))}`;
      return span;
    });
    return element("span", "lane", ...drawn, ...this.marks(task));
  }

  /** @param {TaskHistory} lane */
  marks({ events }) {
    const shown = events.filter(([position, kind]) => MARKS[kind] && position >= this.model.first);
    const distinct = new Map(shown.map((event) => [`${MARKS[event[1]]} ${this.cell(event[0])}`, event]));
    return [...distinct.values()].map(([position, kind, details]) => {
      const mark = element("i", `mark ${MARKS[kind]}`);
      mark.style.left = `${100 * this.fraction(position)}%`;
      mark.title = `${this.model.named(position)} ${kind}: ${withEllipsis(details)}`;
      mark.role = "img";
      mark.onclick = () => this.navigate({ at: position });
      return mark;
    });
  }
}
