// Ties the parts together. Each changes the view through `go`, and is then shown the whole of it.

function main() {
  const past = new Past(JSON.parse(byId("data").textContent ?? ""));
  let view = viewInAddress(past);

  /** @param {Partial<View>} change */
  const show = (change) => {
    view = { ...view, ...change };
    view.at = Math.max(past.first, Math.min(view.at, past.end));
    lanes.axis = view.axis;
    const found = search.show(view);
    view.task ||= [...(found ?? past.tasks)][0]?.id ?? "";
    const chosen = past.byId.get(view.task);
    const isNewSearch = !("task" in change) && ("search" in change || "statuses" in change);
    if (isNewSearch && found && !(chosen && found.has(chosen))) view.task = [...found][0]?.id ?? view.task;
    slider.show(view);
    panel.show(view);
    tree.show(view.at, past.byId.get(view.task), found);
    if (isNewSearch || "task" in change) tree.scrollToChosen();
  };
  /** @type {Go} */
  const go = (change) => {
    show(change);
    putInAddress(view);
  };
  const lanes = new Lanes(past, go);
  const slider = new Slider(past, lanes, go);
  const search = new Search(past, go);
  const tree = new Tree(past, lanes, go);
  const panel = new Panel(past, go);

  /** @type {Link} */
  const link = (task, at) =>
    linkTo(past, task, () => {
      go({ task, at, search: "", statuses: [] });
      byId("tree").focus({ preventScroll: true });
      byId("tasks").scrollIntoView();
    });

  byId("ledger").textContent = past.page.name;
  byId("summary").textContent = past.page.summary;
  byId("left-out").append(...(past.page.left_out ?? "").split("`").map((part, index) => (index % 2 ? element("code", "", part) : part)));
  byId("left-out").hidden = past.page.left_out === null;
  drawProblems(past, link);
  drawHandoffs(past, link);
  drawCosts(past);

  const open = () => {
    clearTimeout(addressTimer);
    show(viewInAddress(past));
    if (location.hash) byId("tasks").scrollIntoView();
  };
  window.onhashchange = open;
  open();

  let dark = matchMedia("(prefers-color-scheme: dark)").matches;
  byId("theme").onclick = () => {
    dark = !dark;
    document.documentElement.style.colorScheme = dark ? "dark" : "light";
  };
}

main();
