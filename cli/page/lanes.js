// A task's lane: its statuses and marks along the log. The axis is positions, since clocks give no order.

/** About the pixels across a lane. What would fall on the same one is drawn once. */
const LANE_CELLS = 600;

class Lanes {
  /**
   * @param {Page} page
   * @param {(position: number) => void} seek
   */
  constructor(page, seek) {
    this.page = page;
    this.seek = seek;
    const start = page.tasks.reduce((least, task) => Math.min(least, task.steps[0][0]), page.last);
    this.first = Math.max(0, start - 1);
  }

  /** @param {number} position */
  fraction(position) {
    return (position - this.first) / Math.max(1, this.page.last - this.first);
  }

  /** @param {number} position */
  cell(position) {
    return Math.round(LANE_CELLS * this.fraction(position));
  }

  /** @param {Task} task */
  draw(task) {
    /** @type {{ from: number, status: string }[]} */
    const spans = [];
    for (const [from, look] of task.steps) {
      const { status } = this.page.looks[look];
      if (spans.at(-1)?.status === status) continue;
      if (spans.length > 1 && this.cell(spans[spans.length - 2].from) === this.cell(from)) spans.pop();
      spans.push({ from, status });
    }
    const lane = element("span", "lane");
    spans.forEach(({ from, status }, index) => {
      const span = element("i", `span ${status}`);
      const to = spans[index + 1]?.from ?? this.page.last;
      span.style.left = `${100 * this.fraction(from)}%`;
      if (status !== "completed") span.style.width = `${100 * (this.fraction(to) - this.fraction(from))}%`;
      span.title = `${status} from #${from}`;
      lane.append(span);
    });
    lane.append(...this.marks(task.marks));
    return lane;
  }

  /** @param {Mark[]} marks */
  marks(marks) {
    const shown = marks.filter((mark) => mark.position >= this.first);
    const apart = new Map(shown.map((mark) => [`${mark.kind} ${this.cell(mark.position)}`, mark]));
    return [...apart.values()].map(({ position, kind, text }) => {
      const mark = element("i", `mark ${kind}`);
      mark.style.left = `${100 * this.fraction(position)}%`;
      mark.title = `#${position} ${text}`;
      mark.role = "img";
      mark.onclick = () => this.seek(position);
      return mark;
    });
  }
}
