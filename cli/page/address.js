// Keeps the view in the URL's fragment: `#at=412&task=backfill`. A bare `#412` is a position.

/** Browsers refuse to rewrite the address as often as a slider moves. */
const ADDRESS_DELAY_MS = 120;

/**
 * @param {Model} model
 * @returns {View}
 */
function viewInAddress(model) {
  const fields = new URLSearchParams(location.hash.slice(1).replace(/^(?=\d+$)/, "at="));
  const at = fields.get("at") ?? "";
  const isPosition = /^\d+$/.test(at);
  return {
    at: isPosition ? Number(at) : model.end,
    absent: isPosition && (Number(at) < model.first || Number(at) > model.page.last) ? at : "",
    task: fields.get("task") ?? "",
    search: fields.get("search") ?? "",
    statuses: (fields.get("status") ?? "").split(",").filter((word) => FILTERS.includes(word)),
    axis: fields.get("axis") === "time" ? "time" : "commits",
  };
}

/** Writes views to the browser's history, so that Back undoes a step. */
class Address {
  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    this.timer = 0;
    /** The fields that the last change named. */
    this.changed = "";
    this.isNewStep = false;
  }

  /** Reads the view from the address, and drops any that was still to be written there. */
  read() {
    clearTimeout(this.timer);
    [this.changed, this.isNewStep] = ["", false];
    return viewInAddress(this.model);
  }

  /**
   * @param {View} view
   * @param {Partial<View>} change
   */
  put({ at, absent, task, search, statuses, axis }, change) {
    const position = absent || (at > this.model.page.last ? "unrecorded" : String(at));
    const fields = { at: position, task, search, status: statuses.join(","), axis: axis === "time" ? axis : "" };
    const fragment = `#${new URLSearchParams(Object.entries(fields).filter(([, value]) => value))}`;
    // A run of slides, or of typed letters, is one step.
    const changed = Object.keys(change).join();
    this.isNewStep ||= changed !== this.changed || !["at", "search"].includes(changed);
    this.changed = changed;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      if (fragment !== location.hash) history[this.isNewStep ? "pushState" : "replaceState"](null, "", fragment);
      this.isNewStep = false;
    }, ADDRESS_DELAY_MS);
  }
}
