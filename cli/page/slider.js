// The controls that choose a position (the slider, its buttons and the number box), and the events of the commit there.

const COMMIT_EVENTS_MAX = 6;

class Slider {
  /**
   * @param {Model} model
   * @param {Lanes} lanes
   * @param {Navigate} navigate
   */
  constructor(model, lanes, navigate) {
    this.model = model;
    this.lanes = lanes;
    this.navigate = navigate;
    this.at = model.end;
    this.range = /** @type {HTMLInputElement} */ (byId("slider"));
    this.number = /** @type {HTMLInputElement} */ (byId("position"));

    const back = () => navigate({ at: model.stops.findLast((stop) => stop < this.at) ?? this.at });
    const forward = () => navigate({ at: model.stops.find((stop) => stop > this.at) ?? this.at });
    byId("back").onclick = back;
    byId("forward").onclick = forward;
    byId("latest").onclick = () => navigate({ at: model.end });
    this.range.oninput = () => navigate({ at: lanes.positionAt(this.range.valueAsNumber) });
    this.range.onkeydown = (event) => {
      const step = { ArrowLeft: back, ArrowDown: back, ArrowRight: forward, ArrowUp: forward }[event.key];
      if (!step || event.altKey || event.metaKey) return;
      event.preventDefault();
      step();
    };
    [this.number.min, this.number.max] = [String(model.first), String(model.page.last)];
    this.number.style.width = `${String(model.page.last).length + 5}ch`;
    this.number.onchange = () => navigate({ at: this.number.value ? Math.round(this.number.valueAsNumber) : this.at });
    byId("last").textContent = `of ${model.page.last}`;
    byId("by-commits").onclick = () => navigate({ axis: "commits" });
    byId("by-time").onclick = () => navigate({ axis: "time" });
  }

  /** @param {View} view */
  show({ at, axis }) {
    const { model, lanes } = this;
    this.at = at;
    const fraction = at === model.end ? 1 : lanes.fraction(at);
    this.range.valueAsNumber = fraction;
    this.range.ariaValueText = model.named(at);
    this.number.valueAsNumber = Math.min(at, model.page.last);
    byId("board").style.setProperty("--at", `${100 * fraction}%`);
    byId("board").classList.toggle("past", at < model.end);
    byId("by-commits").ariaPressed = String(axis === "commits");
    byId("by-time").ariaPressed = String(axis === "time");
    byId("span").textContent = lanes.span();
    byId("host-marks").replaceChildren(...lanes.marks(model.page.ledger));
    byId("commit").replaceChildren(...this.commit());
  }

  commit() {
    const { model, at } = this;
    const [stamp, events] = [model.stamp(at), model.events.get(at) ?? []];
    const heading =
      at > model.page.last
        ? [`After #${model.page.last}, at a time that nobody has recorded`]
        : [`#${at}`, stamp ? ` · ${clock(stamp.time)}` : "", stamp?.host ? " · " : "", element("bdi", "", stamp?.host ?? "")];
    const lines = events.slice(0, COMMIT_EVENTS_MAX).map(([task, [, kind, details, about]]) => {
      const id = task ? [button("id", () => this.navigate({ task: task.id }), element("bdi", "", model.short(about ?? task.id)))] : [];
      return element("p", "event", element("b", MARKS[kind] ?? "", kind), ...id, element("span", "", ...quoting(details)));
    });
    if (events.length > lines.length) lines.push(element("p", "faint", `and ${grouped(events.length - lines.length)} more`));
    if (events.length === 0) {
      lines.push(element("p", "faint", at === 0 ? "The ledger is empty." : "None of its events are on this page."));
    }
    return [element("h3", "", ...heading), ...lines];
  }
}
