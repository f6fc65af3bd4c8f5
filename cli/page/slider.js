// The ways to a position: the slider, its steps and its number. And what the commit there did.

const COMMIT_EVENTS_MAX = 6;

class Slider {
  /**
   * @param {Past} past
   * @param {Lanes} lanes
   * @param {Go} go
   */
  constructor(past, lanes, go) {
    this.past = past;
    this.lanes = lanes;
    this.go = go;
    this.at = past.end;
    this.range = /** @type {HTMLInputElement} */ (byId("slider"));
    this.number = /** @type {HTMLInputElement} */ (byId("position"));

    const back = () => go({ at: past.stops.findLast((stop) => stop < this.at) ?? this.at });
    const forward = () => go({ at: past.stops.find((stop) => stop > this.at) ?? this.at });
    byId("back").onclick = back;
    byId("forward").onclick = forward;
    byId("latest").onclick = () => go({ at: past.end });
    this.range.oninput = () => go({ at: lanes.positionAt(this.range.valueAsNumber) });
    this.range.onkeydown = (event) => {
      const step = { ArrowLeft: back, ArrowDown: back, ArrowRight: forward, ArrowUp: forward }[event.key];
      if (!step || event.altKey || event.metaKey) return;
      event.preventDefault();
      step();
    };
    [this.number.min, this.number.max] = [String(past.first), String(past.page.last)];
    this.number.style.width = `${String(past.page.last).length + 5}ch`;
    this.number.onchange = () => go({ at: this.number.value ? Math.round(this.number.valueAsNumber) : this.at });
    byId("last").textContent = `of ${past.page.last}`;
    byId("by-commits").onclick = () => go({ axis: "commits" });
    byId("by-time").onclick = () => go({ axis: "time" });
  }

  /** @param {View} view */
  show({ at, axis }) {
    const { past, lanes } = this;
    this.at = at;
    const fraction = at === past.end ? 1 : lanes.fraction(at);
    this.range.valueAsNumber = fraction;
    this.range.ariaValueText = past.named(at);
    this.number.valueAsNumber = Math.min(at, past.page.last);
    byId("board").style.setProperty("--at", `${100 * fraction}%`);
    byId("board").classList.toggle("past", at < past.end);
    byId("by-commits").ariaPressed = String(axis === "commits");
    byId("by-time").ariaPressed = String(axis === "time");
    byId("span").textContent = lanes.span();
    byId("host-marks").replaceChildren(...lanes.marks(past.page.ledger));
    byId("commit").replaceChildren(...this.commit());
  }

  commit() {
    const { past, at } = this;
    const [stamp, events] = [past.stamp(at), past.events.get(at) ?? []];
    const heading =
      at > past.page.last
        ? [`After #${past.page.last}, at a time that nobody has recorded`]
        : [`#${at}`, stamp ? ` · ${clock(stamp.time)}` : "", stamp?.host ? " · " : "", element("bdi", "", stamp?.host ?? "")];
    const lines = events.slice(0, COMMIT_EVENTS_MAX).map(([task, [, kind, details, about]]) => {
      const id = task ? [button("id", () => this.go({ task: task.id }), element("bdi", "", past.short(about ?? task.id)))] : [];
      return element("p", "event", element("b", MARKS[kind] ?? "", kind), ...id, element("span", "", ...quoting(details)));
    });
    if (events.length > lines.length) lines.push(element("p", "faint", `and ${grouped(events.length - lines.length)} more`));
    if (events.length === 0) {
      lines.push(element("p", "faint", at === 0 ? "The ledger is empty." : "None of its events are on this page."));
    }
    return [element("h3", "", ...heading), ...lines];
  }
}
