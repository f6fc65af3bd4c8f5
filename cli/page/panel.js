// The side panel, which shows the chosen task as of the slider's position.

/** @type {[Field, string][]} */
const FACTS = [
  ["labels", "Labels"],
  ["context", "Mode · profile"],
  ["unread", "Unread"],
  ["limits", "Limits"],
  ["cost", "Own cost"],
  ["subtree", "With all beneath"],
  ["tokens", "Tokens"],
  ["steps", "Steps"],
];

/** @type {[Field, string][]} */
const TEXTS = [
  ["result", "Result"],
  ["questions", "Open questions"],
  ["reason", "Waits for"],
  ["title", "Title"],
  ["note", "Last note"],
];

const EVENTS_AT_FIRST = 200;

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
    this.at = model.end;
  }

  /** @param {View} view */
  show({ task: id, at }) {
    const task = this.model.byId.get(id);
    byId("about").replaceChildren(...(task ? this.about(task, at) : this.absent(id)));
    this.at = at;
    // The list stays as the slider moves, so that it keeps the focus.
    if (task !== this.task) this.list(task);
    for (const { position, line } of this.lines) this.shade(line, position);
  }

  /**
   * @param {HTMLElement} line
   * @param {number} position
   */
  shade(line, position) {
    line.classList.toggle("dim", position > this.at);
    line.ariaCurrent = String(position === this.at);
  }

  /** @param {string} id */
  absent(id) {
    if (!id) return [];
    const search = this.model.missing > 0 ? [omission("It may be one of those that did not fit:", this.model.searchCommand(id, []))] : [];
    return [element("h3", "", element("bdi", "id", id)), element("p", "faint", "This task is not on this page."), ...search];
  }

  /**
   * @param {Task} task
   * @param {number} at
   */
  about(task, at) {
    const value = (/** @type {Field} */ field) => valueAt(task, field, at);
    const isCut = (/** @type {[Field, string]} */ [field]) => storedAt(task, field, at)?.endsWith(CUT) ?? true;
    const rest = (/** @type {string} */ words) => omission(words, this.model.showCommand(task, at));
    const blocks = TEXTS.filter(([field]) => value(field)).flatMap(([field, name]) => [
      element("div", `text ${field}`, element("h4", "", name), element("p", "", value(field))),
      ...(isCut([field, name]) ? [rest("Cut for want of room. For all of it:")] : []),
    ]);
    /** @type {[string, ...(Node | string)[]][]} */
    const facts = FACTS.filter(([field]) => value(field)).map(([field, name]) => [name, value(field)]);
    if (task.parent !== null && value("link")) {
      facts.unshift(["Parent", linkTo(this.model, task.parent, () => this.navigate({ task: task.parent ?? "" })), ` ${value("link")}`]);
    }
    const status = statusOf(this.model, task, at);
    const about = [
      element("h3", "", element("bdi", "id", task.id)),
      element("p", "", status, element("span", "faint", at < this.model.end ? ` as of #${at}` : "")),
      ...blocks,
      element("dl", "", ...facts.flatMap(([name, ...words]) => [element("dt", "", name), element("dd", "", ...words)])),
    ];
    if (task.bare && task.made <= at) about.push(rest("Only its title, status and cost fit in this page. For the rest:"));
    else if (FACTS.some(isCut)) about.push(rest("Some of this is cut for want of room. For all of it:"));
    if (task.children > task.below.length) {
      about.push(rest(`${grouped(task.children - task.below.length)} of its children did not fit in this page. For their ids:`));
    }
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
    this.lines = [];
    const list = byId("events");
    list.replaceChildren();
    if (!task) return;
    /** @type {EventSummary[]} */
    const creations = task.below
      .filter(({ made }) => made > this.model.page.first)
      .map(({ id, made, events: [first] }) => [made, first?.[0] === made ? first[1] : "made", "", id]);
    const events = [...task.events, ...creations].sort((a, b) => a[0] - b[0]).reverse();
    if (events.length > 0) list.append(element("h4", "", "Events, latest first"));
    const command = this.model.logCommand(task);
    if (task.earlier) list.append(omission(`Earlier events left out: ${grouped(task.earlier)}. For all of them:`, command));
    /** @param {EventSummary} event */
    const draw = ([position, kind, details, about]) => {
      const time = this.model.stamp(position)?.time;
      const when = element("span", "faint when", this.model.named(position), time ? ` ${clock(time)}` : "");
      const subject = about ? [element("bdi", "id", this.model.short(about))] : [];
      const what = [element("b", MARKS[kind] ?? "", kind), ...subject, when, element("span", "details", ...quoting(withEllipsis(details)))];
      const line = button("event", () => this.navigate({ at: position }), ...what);
      this.lines.push({ position, line });
      this.shade(line, position);
      return details.endsWith(CUT) ? element("div", "", line, omission("Cut for want of room. For all of it:", command)) : line;
    };
    paged(list, events, draw, EVENTS_AT_FIRST);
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
