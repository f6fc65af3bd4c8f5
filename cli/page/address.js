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
  return {
    at: /^\d+$/.test(at) ? Number(at) : model.end,
    task: fields.get("task") ?? "",
    search: fields.get("search") ?? "",
    statuses: (fields.get("status") ?? "").split(",").filter((word) => FILTERS.includes(word)),
    axis: fields.get("axis") === "time" ? "time" : "commits",
  };
}

let addressTimer = 0;

/** @param {View} view */
function putInAddress({ at, task, search, statuses, axis }) {
  const fields = { at: String(at), task, search, status: statuses.join(","), axis: axis === "time" ? axis : "" };
  const fragment = new URLSearchParams(Object.entries(fields).filter(([, value]) => value));
  clearTimeout(addressTimer);
  addressTimer = setTimeout(() => history.replaceState(null, "", `#${fragment}`), ADDRESS_DELAY_MS);
}
