// The tree at one position. Only the rows in view exist, so its size does not matter.

/** A task with more children starts folded. */
const UNFOLDED_CHILDREN_MAX = 50;

class Tree {
  /**
   * @param {Model} model
   * @param {Lanes} lanes
   * @param {Navigate} navigate
   */
  constructor(model, lanes, navigate) {
    this.model = model;
    this.lanes = lanes;
    this.navigate = navigate;
    this.at = model.end;
    /** @type {Task | undefined} */
    this.chosen = undefined;
    /** @type {Set<Task> | undefined} */
    this.found = undefined;
    this.folded = new Set(model.tasks.filter((task) => task.below.length > UNFOLDED_CHILDREN_MAX));
    /** @type {Task[]} */
    this.shown = [];
    this.height = 0;

    this.view = byId("tree");
    this.view.onscroll = window.onresize = () => this.draw();
    this.view.onkeydown = (event) => {
      if (!event.altKey && !event.metaKey && this.press(event.key)) event.preventDefault();
    };
  }

  /**
   * @param {number} at
   * @param {Task | undefined} chosen
   * @param {Set<Task> | undefined} found
   */
  show(at, chosen, found) {
    [this.at, this.chosen, this.found] = [at, chosen, found];
    for (let above = chosen?.above; above; above = above.above) this.folded.delete(above);
    const { tasks } = this.model;
    if (found) {
      // A match is shown beneath its ancestors, whether or not they were folded.
      const kept = new Set(found);
      for (const task of kept) if (task.above) kept.add(task.above);
      this.shown = tasks.filter((task) => kept.has(task));
    } else {
      const hidden = new Set();
      for (const task of tasks) if (task.above && (hidden.has(task.above) || this.folded.has(task.above))) hidden.add(task);
      this.shown = tasks.filter((task) => !hidden.has(task));
    }
    this.view.setAttribute("aria-activedescendant", chosen ? `row-${chosen.index}` : "");
    this.draw();
  }

  scrollToChosen() {
    const top = this.height * (this.chosen ? this.shown.indexOf(this.chosen) : 0);
    this.view.scrollTop = Math.min(top, Math.max(this.view.scrollTop, top + this.height - this.view.clientHeight));
    this.draw();
  }

  /** @param {Task} task */
  isOpen(task) {
    return task.below.length > 0 && (this.found !== undefined || !this.folded.has(task));
  }

  /** @param {Task} task */
  toggle(task) {
    if (!this.found && !this.folded.delete(task)) this.folded.add(task);
    this.navigate({ task: task.id });
  }

  /**
   * Handles a key press. Returns false if the tree does not use the key.
   * @param {string} key
   */
  press(key) {
    const task = this.chosen ?? this.shown[0];
    if (!task) return false;
    const row = this.shown.indexOf(task);
    const rowsInView = Math.floor(this.view.clientHeight / this.height);
    /** @param {Task | undefined} other */
    const choose = (other) => this.navigate({ task: (other ?? task).id });
    const move = (/** @type {number} */ to) => choose(this.shown[Math.max(0, Math.min(to, this.shown.length - 1))]);
    const changes = [...(task.fields.status ?? []), ...task.events].map(([position]) => position).sort((a, b) => a - b);
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      ArrowUp: () => move(row - 1),
      ArrowDown: () => move(row + 1),
      PageUp: () => move(row - rowsInView),
      PageDown: () => move(row + rowsInView),
      Home: () => move(0),
      End: () => move(Infinity),
      ArrowLeft: () => (this.isOpen(task) && !this.found ? this.toggle(task) : choose(task.above)),
      ArrowRight: () => (this.isOpen(task) ? move(row + 1) : this.toggle(task)),
      "[": () => this.navigate({ at: changes.findLast((change) => change < this.at) ?? this.at }),
      "]": () => this.navigate({ at: changes.find((change) => change > this.at) ?? this.at }),
    };
    actions[key]?.();
    return key in actions;
  }

  draw() {
    // The style sheet decides, since a narrow screen gives each task several lines.
    this.height = parseFloat(getComputedStyle(this.view).getPropertyValue("--row"));
    byId("rows").style.height = `${this.height * this.shown.length}px`;
    const from = Math.floor(this.view.scrollTop / this.height);
    const inView = this.shown.slice(from, from + Math.ceil(window.innerHeight / this.height));
    byId("rows").replaceChildren(...inView.map((task, offset) => this.row(task, from + offset)));
  }

  /**
   * @param {Task} task
   * @param {number} place Among the rows that are shown.
   */
  row(task, place) {
    const [count, isOpen, isMade] = [task.below.length, this.isOpen(task), task.made <= this.at];
    const fold = element("span", "fold", count === 0 ? "" : isOpen ? "▾" : "▸");
    fold.ariaHidden = "true";
    fold.onclick = (event) => {
      if (count === 0) return;
      event.stopPropagation();
      this.toggle(task);
    };
    const name = nameOf(task, valueAt(task, "title", Math.max(this.at, task.made)), fold);
    if (count > 0 && !isOpen) name.lastChild?.before(element("span", "faint level", `+${count}`));
    const row = element(
      "div",
      isMade && this.found?.has(task) !== false ? "row" : "row dim",
      name,
      statusOf(this.model, task, this.at),
      costOf(valueAt(task, "cost", this.at).replace(LEFT_OUT, "…")),
      this.lanes.draw(task),
    );
    row.id = `row-${task.index}`;
    row.role = "treeitem";
    row.ariaLevel = String(task.depth + 1);
    row.ariaSelected = String(task === this.chosen);
    row.ariaExpanded = count > 0 ? String(isOpen) : null;
    row.style.top = `${this.height * place}px`;
    row.onclick = () => {
      this.navigate({ task: task.id });
      // On a narrow screen the panel is beneath the tree, and may be out of sight.
      const panel = byId("chosen");
      if (panel.offsetTop > this.view.offsetTop) panel.scrollIntoView({ block: "nearest" });
    };
    return row;
  }
}
