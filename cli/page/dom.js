// Building elements. Strings only ever become text nodes, so users' text cannot become markup.

const PAGE_SIZE = 12;
/** The deepest indentation. Deeper rows show their depth as a number instead. */
const INDENTS_MAX = 6;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Draws the first items, and a button for more, so that a long list costs no more than a short one.
 * @template Item
 * @param {HTMLElement} parent
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} draw
 */
function paged(parent, items, draw, first = PAGE_SIZE, from = 0) {
  const to = Math.min(items.length, Math.max(first, 4 * from));
  const drawn = items.slice(from, to).map(draw);
  for (const item of drawn) parent.append(item);
  if (to < items.length) {
    const more = element("button", "more", `Show more (${grouped(items.length - to)} left)`);
    more.onclick = () => {
      more.remove();
      const next = paged(parent, items, draw, first, to);
      next.tabIndex = -1;
      next.focus();
    };
    parent.append(more);
  }
  return drawn[0];
}

/**
 * @param {string} className
 * @param {() => void} act
 * @param {...(Node | string)} children
 */
function button(className, act, ...children) {
  const made = element("button", className, ...children);
  made.onclick = act;
  return made;
}

/** @param {string} command */
function copyable(command) {
  const code = element("code", "", command);
  const copy = button("copy", async () => {
    getSelection()?.selectAllChildren(code);
    await navigator.clipboard.writeText(command);
    copy.textContent = "Copied";
  });
  copy.textContent = "Copy";
  return element("span", "command", code, copy);
}

/**
 * Says that something is not on the page, and gives the command that has it.
 * @param {string} words
 * @param {string} command
 */
function omission(words, command) {
  return element("p", "omission", element("span", "", words), " ", copyable(command));
}

/**
 * A sentence in which each quoted text keeps its own direction.
 * @param {string} sentence
 */
function quoting(sentence) {
  return sentence.split(/(?<=")([^"\n]+)(?=")/).map((part, index) => (index % 2 ? element("bdi", "", part) : part));
}

/**
 * A task's id and title, indented. The two have separate boxes, so that each is clipped in its own text direction.
 * @param {Task} task
 * @param {string} title
 * @param {HTMLElement} fold
 */
function nameOf({ depth, short }, title, fold) {
  const level = element("span", "faint level", depth > INDENTS_MAX ? `[${depth}]` : "");
  const name = element("span", "name", fold, level, element("bdi", "id", short), element("bdi", "title", title));
  name.style.setProperty("--indents", String(Math.min(depth, INDENTS_MAX)));
  return name;
}

/**
 * Formats a time to the second, in UTC, in a form that `--at` takes.
 * @param {number} time
 */
function clock(time) {
  return `${new Date(time).toISOString().slice(0, 19)}Z`;
}

/**
 * Formats a duration in its two largest units.
 * @param {number} milliseconds
 */
function duration(milliseconds) {
  const seconds = Math.max(0, milliseconds) / 1000;
  if (seconds < 1) return `${Math.round(1000 * seconds)}ms`;
  const units = { d: seconds / 86400, h: (seconds / 3600) % 24, m: (seconds / 60) % 60, s: seconds % 60 };
  const parts = Object.entries(units).map(([unit, count]) => (count >= 1 ? `${Math.floor(count)}${unit}` : ""));
  return parts.slice(parts.findIndex(Boolean)).slice(0, 2).join(" ").trim();
}

/** @param {number} number */
function grouped(number) {
  return number.toLocaleString("en");
}

/**
 * The last item at or before a position.
 * @template Item
 * @param {Item[]} items In order of position.
 * @param {(item: Item) => number} positionOf
 * @param {number} position
 * @returns {Item | undefined}
 */
function latest(items, positionOf, position) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (positionOf(items[middle]) <= position) low = middle + 1;
    else high = middle;
  }
  return items[low - 1];
}
