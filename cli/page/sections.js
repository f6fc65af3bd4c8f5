// The parts of the page that do not move with the slider.

/** @typedef {(task: number, position: number) => HTMLElement} Link Makes a button that goes to a task. */

/**
 * @param {Page} page
 * @param {Link} link
 */
function drawProblems(page, link) {
  const section = byId("problems");
  if (page.problems.length === 0) section.append(element("p", "card active", "None. Nothing is stuck or in doubt."));
  /** @param {Problem} problem */
  const card = ({ severity, heading, task, text, steps }) => {
    const about = task === null ? [] : [link(task, page.last), element("bdi", "", page.tasks[task].title)];
    return element(
      "article",
      `card ${severity}`,
      element("h3", "", element("span", "label", heading), ...about),
      element("pre", "", text),
      ...steps.map(({ purpose, command }) => element("p", "", `${purpose}: `, element("code", "", command))),
    );
  };
  // Few at first, so that the tree stays within reach.
  paged(section, page.problems, card, 3);
}

/**
 * @param {Page} page
 * @param {Link} link
 */
function drawHandoffs(page, link) {
  const section = byId("handoffs");
  if (page.handoffs.length === 0) section.append(element("p", "faint", "There are none."));
  paged(section, page.handoffs, ({ child, parent, position, state, finding, error, evidence }) => {
    const headings = ["", "before", "observed"].map((heading) => element("th", "", heading));
    const rows = evidence.map(({ field, before, observed, differs }) => {
      const values = [before, observed ?? "not read"].map((value) => element("td", "", value));
      return element("tr", differs ? "differs" : "", element("th", "", field), ...values);
    });
    return element(
      "article",
      `card ${state}`,
      element("h3", "", element("span", "label", state), link(parent, position), element("bdi", "id", `→ ${child}`)),
      element("p", "", finding),
      element("pre", "faint", error && `The write reported: ${error}`),
      element("table", "", element("tr", "", ...headings), ...rows),
    );
  });
}

/**
 * Dearest first. A subtree is drawn when it is first opened.
 * @param {Page} page
 * @param {number[][]} children
 */
function drawCosts(page, children) {
  const { tasks } = page;
  /** @param {number[]} indexes */
  const dearest = (indexes) => indexes.filter((index) => tasks[index].usd > 0).sort((a, b) => tasks[b].usd - tasks[a].usd);
  const roots = dearest([...tasks.keys()].filter((index) => tasks[index].parent === null));

  /**
   * @param {number} index
   * @param {number} depth
   * @returns {HTMLElement}
   */
  const share = (index, depth) => {
    const task = tasks[index];
    const bar = element("div", "bar");
    bar.style.width = `${(100 * task.usd) / tasks[roots[0]].usd}%`;
    bar.title = task.spent;
    const cells = [nameOf(task, depth, element("span", "fold")), element("span", "cost", task.cost), bar];
    const below = dearest(children[index]);
    if (below.length === 0) return element("div", "share", ...cells);
    const details = element("details", "", element("summary", "share", ...cells));
    const fill = () => paged(details, below, (child) => share(child, depth + 1));
    details.open = index === roots[0];
    if (details.open) fill();
    else details.addEventListener("toggle", fill, { once: true });
    return details;
  };

  if (roots.length === 0) byId("costs").append(element("p", "faint", "Nothing has been charged."));
  paged(byId("costs"), roots, (root) => share(root, 0));
}
