// Building elements. Strings only ever become text nodes, so users' text cannot become markup.

const PAGE_SIZE = 12;
/** Deeper rows give their depth as a number, and move no further right. */
const INDENTS_MAX = 8;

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
    const more = element("button", "more", `Show more (${items.length - to} left)`);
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
 * A task's id and title, indented.
 * @param {Task} task
 * @param {number} depth
 * @param {HTMLElement} fold
 */
function nameOf(task, depth, fold) {
  const level = element("span", "faint", depth > INDENTS_MAX ? `[${depth}] ` : "");
  const name = element("span", "name", fold, level, element("bdi", "id", task.short), element("bdi", "", task.title));
  name.style.paddingLeft = `${14 * Math.min(depth, INDENTS_MAX)}px`;
  return name;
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
