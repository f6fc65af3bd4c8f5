// The controls that choose a position (the slider, its buttons and the number box), and the events of the commit there.

const COMMIT_EVENTS_AT_FIRST = 6;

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
    this.number.onchange = () =>
      navigate({ at: this.number.value ? Math.min(Math.round(this.number.valueAsNumber), model.page.last) : this.at });
    byId("by-commits").onclick = () => navigate({ axis: "commits" });
    byId("by-time").onclick = () => navigate({ axis: "time" });
  }

  /** @param {View} view */
  show({ at, absent, axis }) {
    const { model, lanes } = this;
    this.at = at;
    const fraction = at === model.end ? 1 : lanes.fraction(at);
    this.range.valueAsNumber = fraction;
    this.range.ariaValueText = model.named(at);
    // The unrecorded state has no number: `--at` with the last one gives the state before it.
    const isUnrecorded = at > model.page.last;
    this.number.value = isUnrecorded ? "" : String(at);
    byId("last").textContent = `${isUnrecorded ? "unrecorded, after" : "of"} ${model.page.last}`;
    byId("absent").hidden = !absent;
    byId("desk").hidden = byId("filters").hidden = byId("found").hidden = Boolean(absent);
    byId("absent").replaceChildren(...(absent ? this.absence(absent) : []));
    byId("board").style.setProperty("--at", `${100 * fraction}%`);
    byId("board").classList.toggle("past", at < model.end);
    byId("by-commits").ariaPressed = String(axis === "commits");
    byId("by-time").ariaPressed = String(axis === "time");
    byId("span").textContent = lanes.span();
    byId("host-marks").replaceChildren(...lanes.marks(model.page.ledger));
    byId("commit").replaceChildren(...this.commit());
  }

  /**
   * Says why the page cannot show a position.
   * @param {string} position
   */
  absence(position) {
    const { first, end, page } = this.model;
    const why =
      Number(position) > page.last
        ? element("p", "", `#${position} is past the end of this page, whose last commit is #${page.last}.`)
        : page.base > 0 && Number(position) <= page.base
          ? element("p", "", `#${position} has been trimmed, with all the history before #${page.base + 1}.`)
          : omission(`#${position} is before #${first}, where this page starts. To see it:`, `${page.program} tree --at ${position}`);
    return [why, button("", () => this.navigate({ at: end }), "Show the latest")];
  }

  commit() {
    const { model, at } = this;
    const [stamp, events] = [model.stamp(at), model.events.get(at) ?? []];
    const heading =
      at > model.page.last
        ? [`After #${model.page.last}, at a time that nobody has recorded`]
        : [`#${at}`, stamp ? ` · ${clock(stamp.time)}` : "", stamp?.host ? " · " : "", element("bdi", "", stamp?.host ?? "")];
    const lines = element("div", "");
    /** @param {(typeof events)[number]} event */
    const line = ([task, [, kind, details, about]]) => {
      const id = task ? [button("id", () => this.navigate({ task: task.id }), element("bdi", "", model.short(about ?? task.id)))] : [];
      return element("p", "event", element("b", MARKS[kind] ?? "", kind), ...id, element("span", "", ...quoting(withEllipsis(details))));
    };
    paged(lines, events, line, COMMIT_EVENTS_AT_FIRST);
    if (events.length === 0) {
      lines.append(element("p", "faint", at === 0 ? "The ledger is empty." : "None of its events are on this page."));
    }
    return [element("h3", "", ...heading), lines];
  }
}
