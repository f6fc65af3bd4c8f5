// The side panel, which shows the chosen task as of the slider's position.

/** @type {[Field, string][]} */
const FACTS = [
  ["labels", "Labels"],
  ["context", "Mode · profile"],
  ["unread", "Unread"],
  ["limits", "Limits"],
  ["cost", "Own cost"],
  ["tokens", "Tokens"],
];

class Panel {
  /**
   * @param {Model} model
   * @param {Navigate} navigate
   */
  constructor(model, navigate) {
    this.model = model;
    this.navigate = navigate;
    /** @type {Task | undefined} */
    this.task = undefined;
    /** @type {{ position: number, line: HTMLElement }[]} */
    this.lines = [];
  }

  /** @param {View} view */
  show({ task: id, at }) {
    const task = this.model.byId.get(id);
    byId("about").replaceChildren(...(task ? this.about(task, at) : this.absent(id)));
    // The list stays as the slider moves, so that it keeps the focus.
    if (task !== this.task) this.list(task);
    for (const { position, line } of this.lines) {
      line.classList.toggle("dim", position > at);
      line.ariaCurrent = String(position === at);
    }
  }

  /** @param {string} id */
  absent(id) {
    return id ? [element("h3", "", element("bdi", "id", id)), element("p", "faint", "This task is not on this page.")] : [];
  }

  /**
   * @param {Task} task
   * @param {number} at
   */
  about(task, at) {
    const value = (/** @type {Field} */ field) => valueAt(task, field, at);
    /** @type {[Field, string][]} */
    const texts = [["result", "Result"], ["reason", "Waits for"], ["title", "Title"], ["note", "Last note"]];
    const blocks = texts
      .filter(([field]) => value(field))
      .map(([field, name]) => element("div", `text ${field}`, element("h4", "", name), element("p", "", value(field))));
    /** @type {[string, ...(Node | string)[]][]} */
    const facts = FACTS.filter(([field]) => value(field)).map(([field, name]) => [name, value(field)]);
    if (task.parent !== null && value("link")) {
      facts.unshift(["Parent", linkTo(this.model, task.parent, () => this.navigate({ task: task.parent ?? "" })), ` ${value("link")}`]);
    }
    if (task.spent && task.spent.tree[0] > task.spent.own[0] && at === this.model.end) {
      facts.push(["With all beneath", task.spent.tree[1]]);
    }
    const status = statusOf(task, at);
    const about = [
      element("h3", "", element("bdi", "id", task.id)),
      element("p", "", status, element("span", "faint", at < this.model.end ? ` as of #${at}` : "")),
      ...blocks,
      element("dl", "", ...facts.flatMap(([name, ...words]) => [element("dt", "", name), element("dd", "", ...words)])),
    ];
    byId("about").className = status.className.replace("status", "");
    return about;
  }

  /**
   * Lists the task's own events and the creation of its children, latest first.
   * @param {Task | undefined} task
   */
  list(task) {
    this.task = task;
    byId("chosen").scrollTop = 0;
    /** @type {EventSummary[]} */
    const creations = (task?.below ?? []).flatMap(({ id, made, events: [first] }) =>
      first?.[0] === made ? [/** @type {EventSummary} */ ([made, first[1], "", id])] : [],
    );
    const events = [...(task?.events ?? []), ...creations.slice(-UNFOLDED_CHILDREN_MAX)].sort((a, b) => a[0] - b[0]).reverse();
    this.lines = events.map(([position, kind, details, about]) => {
      const time = this.model.stamp(position)?.time;
      const when = element("span", "faint when", this.model.named(position), time ? ` ${clock(time)}` : "");
      const subject = about ? [element("bdi", "id", this.model.short(about))] : [];
      const what = [element("b", MARKS[kind] ?? "", kind), ...subject, when, element("span", "details", ...quoting(details))];
      return { position, line: button("event", () => this.navigate({ at: position }), ...what) };
    });
    const parts = this.lines.map(({ line }) => line);
    if (parts.length > 0) parts.unshift(element("h4", "", "Events, latest first"));
    if (task?.earlier) parts.push(element("p", "faint", `Earlier events left out: ${grouped(task.earlier)}.`));
    byId("events").replaceChildren(...parts);
  }
}

/**
 * A task's id, as a button if the page has that task.
 * @param {Model} model
 * @param {string} id
 * @param {() => void} act
 */
function linkTo(model, id, act) {
  const name = element("bdi", "id", model.short(id));
  return model.byId.has(id) ? button("id", act, name) : name;
}
