// Ties the parts to the data and the slider. `#12` in the address opens the page at that position.

function main() {
  /** @type {Page} */
  const page = JSON.parse(byId("data").textContent ?? "");
  const slider = /** @type {HTMLInputElement} */ (byId("position"));
  const children = page.tasks.map(() => /** @type {number[]} */ ([]));
  page.tasks.forEach(({ parent }, index) => parent !== null && children[parent].push(index));

  /** @param {number} wanted */
  const seek = (wanted) => {
    slider.valueAsNumber = wanted;
    const position = slider.valueAsNumber;
    byId("position-text").textContent = `#${position} of ${page.last}`;
    const commit = latest(page.commits, (commit) => commit.position, position);
    const caption = commit
      ? [element("h3", "", `#${commit.position} · ${commit.heading}`), element("pre", "", commit.events.join("\n"))]
      : [element("p", "faint", position > lanes.first ? "`batonlog replay` describes commits this old." : "")];
    byId("commit").replaceChildren(...caption);
    tree.show(position);
  };
  const lanes = new Lanes(page, seek);
  const tree = new Tree(page, lanes, children);

  /** @type {Link} */
  const link = (task, position) => {
    const button = element("button", "id", page.tasks[task].short);
    button.onclick = () => {
      seek(position);
      tree.reveal(task);
    };
    return button;
  };

  byId("ledger").textContent = page.ledger;
  byId("summary").textContent = page.summary;
  byId("host-marks").append(...lanes.marks(page.marks));
  drawProblems(page, link);
  drawHandoffs(page, link);
  drawCosts(page, children);

  [slider.min, slider.max] = [String(lanes.first), String(page.last)];
  slider.oninput = () => seek(slider.valueAsNumber);
  window.onhashchange = () => seek(/^#\d{1,15}$/.test(location.hash) ? Number(location.hash.slice(1)) : page.last);
  window.dispatchEvent(new HashChangeEvent("hashchange"));

  let dark = matchMedia("(prefers-color-scheme: dark)").matches;
  byId("theme").onclick = () => {
    dark = !dark;
    document.documentElement.style.colorScheme = dark ? "dark" : "light";
  };
}

main();
