// Finds tasks by words and by status. The filters are the lanes' legend too.

const STATUSES = ["active", "delegated", "suspended", "interrupted", "completed"];
const OUTCOMES = ["failure", "timed-out", "cancelled"];
const FILTERS = [...STATUSES, ...OUTCOMES];

class Search {
  /**
   * @param {Model} model
   * @param {Navigate} navigate
   */
  constructor(model, navigate) {
    this.model = model;
    /** The searchable text of each task: its id, and every title and label that it has had. */
    this.texts = model.tasks.map(({ id, fields: { title = [], labels = [] } }) =>
      [id, ...[...title, ...labels].map(([, value]) => value ?? "")].join("\n").toLowerCase(),
    );
    /** @type {string[]} */
    this.statuses = [];
    this.box = /** @type {HTMLInputElement} */ (byId("search"));
    this.box.oninput = () => navigate({ search: this.box.value });
    this.box.onkeydown = ({ key }) => void (key === "Enter" && byId("tree").focus());
    document.onkeydown = (event) => {
      if (event.key !== "/" || event.target === this.box) return;
      event.preventDefault();
      this.box.focus();
    };
    this.filters = FILTERS.map((word) => {
      const toggle = () => navigate({ statuses: FILTERS.filter((other) => this.statuses.includes(other) !== (other === word)) });
      const [shape, count] = [element("i", `span ${OUTCOMES.includes(word) ? "completed" : ""} ${word}`), element("b", "")];
      return { word, count, chip: button("chip", toggle, shape, element("span", "word", word), count) };
    });
    byId("filters").prepend(...this.filters.map(({ chip }) => chip));
  }

  /**
   * The match whose whole id is the search, if there is one.
   * @param {string} search
   * @param {Set<Task> | undefined} found
   */
  named(search, found) {
    const [typed, matches] = [search.trim(), [...(found ?? [])]];
    const isNamed = (/** @type {Task} */ { id, short }) => [id, short].some((name) => name.toLowerCase() === typed.toLowerCase());
    return matches.find(({ id }) => id === typed) ?? matches.find(isNamed);
  }

  /**
   * Returns the tasks that match, or `undefined` if there is no search and no filter.
   * @param {View} view
   */
  show({ at, search, statuses }) {
    this.statuses = statuses;
    if (this.box.value !== search) this.box.value = search;
    const words = search.toLowerCase().split(/\s+/).filter(Boolean);
    /** @type {Map<string, number>} */
    const counts = new Map();
    const found = this.model.tasks.filter((task) => {
      if (!words.every((word) => this.texts[task.index].includes(word))) return false;
      const states = [valueAt(task, "status", at), valueAt(task, "outcome", at)];
      for (const word of states) counts.set(word, (counts.get(word) ?? 0) + 1);
      return statuses.length === 0 || states.some((word) => statuses.includes(word));
    });
    for (const { word, count, chip } of this.filters) {
      count.textContent = grouped(counts.get(word) ?? 0);
      chip.classList.toggle("none", !counts.has(word));
      chip.ariaPressed = String(statuses.includes(word));
    }
    const isAsked = words.length + statuses.length > 0;
    const where = this.model.missing > 0 ? " on this page" : "";
    byId("found").textContent = isAsked ? `${grouped(found.length)} of ${grouped(this.model.tasks.length)}${where}` : "";
    this.sayWhatWasNotSearched(isAsked, found.length, this.model.searchCommand(search, statuses));
    return isAsked ? new Set(found) : undefined;
  }

  /**
   * @param {boolean} isAsked
   * @param {number} count How many tasks match.
   * @param {string} command
   */
  sayWhatWasNotSearched(isAsked, count, command) {
    const { missing, tasks } = this.model;
    const isCut = (/** @type {Task} */ task) => task.bare || task.fields.title?.some(([, title]) => title?.endsWith(CUT) ?? true);
    const gap =
      missing > 0 ? `${grouped(missing)} tasks did not fit in it` : count === 0 && tasks.some(isCut) && "some titles or labels did not fit in it";
    const lead = count === 0 ? "No task on this page matches, but" : "This page may lack matches, since";
    byId("nothing").hidden = !isAsked || (count > 0 && !gap);
    byId("nothing").replaceChildren(gap ? omission(`${lead} ${gap}. To search every id and title:`, command) : "No task matches.");
  }
}
