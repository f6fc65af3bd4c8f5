// The tree at one position. Only the rows in view exist, so its size does not matter.

const ROW_HEIGHT = 26;
/** A task with more children starts folded. */
const UNFOLDED_CHILDREN_MAX = 50;

class Tree {
  /**
   * @param {Page} page
   * @param {Lanes} lanes
   * @param {number[][]} children
   */
  constructor(page, lanes, children) {
    this.page = page;
    this.lanes = lanes;
    this.children = children;
    this.position = page.last;
    this.chosen = 0;
    this.folded = children.map((below) => below.length > UNFOLDED_CHILDREN_MAX);
    /** @type {number[]} */
    this.depths = [];
    for (const { parent } of page.tasks) this.depths.push(parent === null ? 0 : this.depths[parent] + 1);
    /** @type {number[]} */
    this.shown = [];

    this.view = byId("tree");
    this.view.onscroll = window.onresize = () => this.draw();
    this.view.onkeydown = (event) => {
      if (!event.altKey && !event.metaKey && this.press(event.key)) event.preventDefault();
    };
    this.refold();
    this.choose(0);
  }

  /** @param {number} position */
  show(position) {
    this.position = position;
    this.view.style.setProperty("--at", `${100 * this.lanes.fraction(position)}%`);
    this.draw();
  }

  /** @param {number} index */
  reveal(index) {
    for (let above = this.page.tasks[index].parent; above !== null; above = this.page.tasks[above].parent) {
      this.folded[above] = false;
    }
    this.refold();
    this.choose(index);
    this.view.focus();
  }

  /** @param {number} index */
  toggle(index) {
    this.folded[index] = !this.folded[index];
    this.refold();
    this.choose(index);
  }

  refold() {
    /** @type {boolean[]} */
    const hidden = [];
    for (const { parent } of this.page.tasks) hidden.push(parent !== null && (hidden[parent] || this.folded[parent]));
    this.shown = [...hidden.keys()].filter((index) => !hidden[index]);
    byId("rows").style.height = `${ROW_HEIGHT * this.shown.length}px`;
  }

  /** @param {number} index */
  choose(index) {
    const task = this.page.tasks[index];
    if (!task) return;
    this.chosen = index;
    const top = ROW_HEIGHT * this.shown.indexOf(index);
    this.view.scrollTop = Math.min(top, Math.max(this.view.scrollTop, top + ROW_HEIGHT - this.view.clientHeight));
    this.view.setAttribute("aria-activedescendant", `row-${index}`);
    byId("chosen").replaceChildren(
      element("h3", "", task.id),
      element("p", "faint", `In the end, with all beneath it: ${task.spent}`),
      element("pre", "", task.title),
      element("pre", "", task.result && `Result: ${task.result}`),
    );
    this.draw();
  }

  /**
   * Says whether the key means anything here.
   * @param {string} key
   */
  press(key) {
    const task = this.page.tasks[this.chosen];
    if (!task) return false;
    const row = this.shown.indexOf(this.chosen);
    const below = this.children[this.chosen];
    const open = below.length > 0 && !this.folded[this.chosen];
    const rowsInView = Math.floor(this.view.clientHeight / ROW_HEIGHT);
    const go = (/** @type {number} */ to) => this.choose(this.shown[Math.max(0, Math.min(to, this.shown.length - 1))]);
    const changes = [...task.steps.map((step) => step[0]), ...task.marks.map((mark) => mark.position)];
    changes.sort((a, b) => a - b);
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      ArrowUp: () => go(row - 1),
      ArrowDown: () => go(row + 1),
      PageUp: () => go(row - rowsInView),
      PageDown: () => go(row + rowsInView),
      Home: () => go(0),
      End: () => go(Infinity),
      ArrowLeft: () => (open ? this.toggle(this.chosen) : this.choose(task.parent ?? this.chosen)),
      ArrowRight: () => (open || below.length === 0 ? this.choose(below[0] ?? this.chosen) : this.toggle(this.chosen)),
      "[": () => this.lanes.seek(changes.findLast((change) => change < this.position) ?? this.position),
      "]": () => this.lanes.seek(changes.find((change) => change > this.position) ?? this.position),
    };
    actions[key]?.();
    return key in actions;
  }

  draw() {
    const from = Math.floor(this.view.scrollTop / ROW_HEIGHT);
    const inView = this.shown.slice(from, from + Math.ceil(window.innerHeight / ROW_HEIGHT));
    byId("rows").replaceChildren(...inView.map((index, offset) => this.row(index, from + offset)));
  }

  /**
   * @param {number} index
   * @param {number} place Among the rows that are shown.
   */
  row(index, place) {
    const task = this.page.tasks[index];
    const step = latest(task.steps, (step) => step[0], this.position);
    const look = step ? this.page.looks[step[1]] : { status: "", standing: "not made yet", link: "", context: "" };
    const count = this.children[index].length;

    const fold = element("span", "fold", count === 0 ? "" : this.folded[index] ? "▸" : "▾");
    fold.ariaHidden = "true";
    fold.onclick = () => this.toggle(index);
    const name = nameOf(task, this.depths[index], fold);
    if (count > 0 && this.folded[index]) name.lastChild?.before(element("span", "faint", `+${count} `));
    const status = element("span", `status ${look.status}`, look.status, " ", element("bdi", "faint", look.standing));
    const row = element(
      "div",
      step ? "row" : "row unborn",
      name,
      status,
      element("span", "faint", look.link),
      element("span", "faint", look.context),
      element("span", "cost", step?.[2] ?? ""),
      this.lanes.draw(task),
    );
    row.id = `row-${index}`;
    row.role = "treeitem";
    row.ariaLevel = String(this.depths[index] + 1);
    row.ariaSelected = String(index === this.chosen);
    row.ariaExpanded = count > 0 ? String(!this.folded[index]) : null;
    row.style.top = `${ROW_HEIGHT * place}px`;
    row.style.height = `${ROW_HEIGHT}px`;
    row.onclick = () => this.choose(index);
    return row;
  }
}
