// Connects the parts of the page. A part changes the view by calling `navigate`, and then every part is redrawn.

function main() {
  const model = new Model(JSON.parse(byId("data").textContent ?? ""));
  const address = new Address(model);
  let view = address.read();

  /** @param {Partial<View>} change */
  const show = (change) => {
    view = { ...view, ...("at" in change && { absent: "" }), ...change };
    view.at = Math.max(model.first, Math.min(view.at, model.end));
    lanes.axis = view.axis;
    const found = search.show(view);
    const named = search.named(view.search, found);
    view.task ||= (named ?? [...(found ?? model.tasks)][0])?.id ?? "";
    const chosen = model.byId.get(view.task);
    const isNewSearch = !("task" in change) && ("search" in change || "statuses" in change);
    if (isNewSearch && found && !(chosen && found.has(chosen))) view.task = [...found][0]?.id ?? view.task;
    if (isNewSearch && named) view.task = named.id;
    slider.show(view);
    panel.show(view);
    tree.show(view.at, model.byId.get(view.task), found);
    if (isNewSearch || "task" in change) tree.scrollToChosen();
  };
  /** @type {Navigate} */
  const navigate = (change) => {
    show(change);
    address.put(view, change);
  };
  const lanes = new Lanes(model, navigate);
  const slider = new Slider(model, lanes, navigate);
  const search = new Search(model, navigate);
  const tree = new Tree(model, lanes, navigate);
  const panel = new Panel(model, navigate);

  /** @type {Link} */
  const link = (task, at) =>
    linkTo(model, task, () => {
      navigate({ task, at, search: "", statuses: [] });
      byId("tree").focus({ preventScroll: true });
      byId("tasks").scrollIntoView();
    });

  byId("ledger").textContent = model.page.name;
  byId("summary").textContent = model.page.summary;
  drawNotices(model);
  drawProblems(model, link);
  drawHandoffs(model, link);
  drawCosts(model);

  const open = () => {
    show(address.read());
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
