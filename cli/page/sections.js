// The parts of the page that do not move with the slider.

/** @typedef {(task: string, position: number) => HTMLElement} Link Makes a button that goes to a task. */

/** What to say of a handoff that has no verdict, by its state. @type {Record<string, string | undefined>} */
const UNJUDGED = {
  prepared: "Its host has not yet said how the write went.",
  committed: "Its host reported that the write landed, so there was nothing to reconcile.",
  "in-doubt": "Nobody has read the host's store yet.",
};

/**
 * Draws what a reader must know before trusting the rest: what was trimmed, and what did not fit.
 * @param {Model} model
 */
function drawNotices({ page: { base, left_out } }) {
  byId("trimmed").hidden = base === 0;
  byId("trimmed").textContent = `The history before #${base + 1} has been trimmed. The tasks that the trim dropped are not counted, and nor are their costs.`;
  byId("left-out").hidden = left_out.length === 0;
  byId("left-out").append(...left_out.map(({ note, command }) => omission(note, command)));
}

/**
 * Draws the problems. Every kind shows its count and its first problem, so that many of one kind hide no other.
 * @param {Model} model
 * @param {Link} link
 */
function drawProblems(model, link) {
  const { problems, damage, now, program } = model.page;
  const section = byId("problems");
  if (damage) {
    const heading = element("h3", "", element("span", "label", "The history is cut short"));
    section.append(element("article", "card damaged", heading, element("pre", "", damage)));
  } else if (problems.length === 0) {
    section.append(element("p", "card active", "None found."));
  }
  for (const { kind, count, listed } of problems) {
    /** @param {Problem} problem */
    const card = ({ task: id, since, text, steps }) => {
      const task = model.byId.get(id);
      const title = element("bdi", "title", task ? valueAt(task, "title", model.end) : "");
      const age = element("span", "faint age", since === null ? "start not recorded" : `for ${duration(now - since)}`);
      return element(
        "article",
        `card ${kind}`,
        element("h3", "", element("span", "label", kind), link(id, model.end), title, age),
        element("pre", "", ...quoting(text)),
        ...steps.map(({ purpose, command }) => element("p", "step", element("span", "faint", `${purpose}:`), copyable(command))),
      );
    };
    const group = element("div", "group");
    paged(group, listed, card, problems.length > 2 ? 1 : 2);
    const rest = count > listed.length ? [omission(`${grouped(count - listed.length)} more are left out:`, `${program} stuck`)] : [];
    section.append(element("div", "", group, ...rest));
    byId("counts").append(button(`count ${kind}`, () => group.scrollIntoView(), element("b", "", grouped(count)), ` ${kind}`));
  }
}

/**
 * @param {Model} model
 * @param {Link} link
 */
function drawHandoffs(model, link) {
  const section = byId("handoffs");
  if (model.page.handoffs.length === 0) section.append(element("p", "faint", "There are none on this page."));
  paged(section, model.page.handoffs, ({ child, parent, position, state, finding, error, evidence }) => {
    const isRead = evidence.some(({ observed }) => observed !== null);
    const headings = ["", "before", ...(isRead ? ["observed"] : [])].map((heading) => element("th", "", heading));
    const rows = evidence.map(({ field, before, observed, differs }) => {
      const values = [before, ...(isRead ? [observed ?? ""] : [])].map((value) => element("td", "", value));
      return element("tr", differs ? "differs" : "", element("th", "", field), ...values);
    });
    const table = isRead || state === "in-doubt" ? [element("table", "", element("tr", "", ...headings), ...rows)] : [];
    const ends = [link(parent, position), "→", link(child, model.byId.get(child)?.made ?? position)];
    return element(
      "article",
      `card ${state}`,
      element("h3", "", element("span", "label", state), ...ends),
      element("p", "", finding || (UNJUDGED[state] ?? "")),
      element("pre", "faint", error && "The write reported: ", element("bdi", "", error)),
      ...table,
    );
  });
}

/**
 * Draws the costs, highest first. A subtree is drawn when it is first opened, and starts with its top task's own cost.
 * @param {Model} model
 */
function drawCosts(model) {
  /** @param {Task[]} tasks */
  const costliest = (tasks) =>
    tasks.flatMap((task) => (task.spent ? [{ task, ...task.spent }] : [])).sort((a, b) => b.tree[0] - a.tree[0]);
  const roots = costliest(model.roots);

  /**
   * @param {HTMLElement} name
   * @param {Amount} amount
   */
  const cells = (name, [usd, words]) => {
    const bar = element("div", "bar");
    bar.style.width = `${usd > 0 ? (100 * usd) / roots[0].tree[0] : 0}%`;
    return [name, costOf(words), bar];
  };

  /**
   * @param {ReturnType<typeof costliest>[number]} spender
   * @returns {HTMLElement}
   */
  const share = ({ task, own, tree }) => {
    const whole = cells(nameOf(task, valueAt(task, "title", model.end), element("span", "fold")), tree);
    if (own[0] === tree[0] && own[1] === tree[1]) return element("div", "share", ...whole);
    const details = element("details", "", element("summary", "share", ...whole));
    const fill = () => {
      const itself = nameOf({ ...task, depth: task.depth + 1, short: "" }, "its own", element("span", "fold"));
      if (own[0] > 0 || own[1].endsWith("unpriced")) details.append(element("div", "share own", ...cells(itself, own)));
      paged(details, costliest(task.below), share);
      const missing = task.children - task.below.length;
      if (missing > 0) details.append(omission(`${grouped(missing)} of its children did not fit in this page:`, model.showCommand(task, model.end)));
    };
    details.open = task === roots[0].task;
    if (details.open) fill();
    else details.addEventListener("toggle", fill, { once: true });
    return details;
  };

  if (roots.length === 0) byId("costs").append(element("p", "faint", "Nothing has been charged."));
  paged(byId("costs"), roots, share);
}
