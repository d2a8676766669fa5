// A flame graph. Only boxes wide enough to see get an element, so that drawing takes the same time
// for any number of stacks.

const NARROWEST = 1 / 1500; // of the graph's width
const LABELLED = 1 / 40;
const MOST_ROWS = 300;
const CALLERS_SHOWN = 4; // between the root and the box that is zoomed to

function wordTime(nanoseconds) {
  const units = ["ns", "us", "ms", "s"];
  let value = nanoseconds;
  for (; value >= 1000 && units.length > 1; units.shift()) value /= 1000;
  return `${Number(value.toFixed(value >= 100 ? 0 : 1))} ${units[0]}`;
}

function wordAmount(measure, amount) {
  if (measure === TIME) return wordTime(amount);
  const rounded = amount < 10 ? Number(amount.toPrecision(2)) : Math.round(amount);
  return `${rounded} ${MEASURES[measure][rounded === 1 ? 0 : 1]}`;
}

function wordShare(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  return percent > 0 && percent < 1 ? "<1%" : `${Math.round(percent)}%`;
}

class Flame {
  constructor(element) {
    this.element = element;
    this.tree = treeNamed(element.dataset.tree);
    this.region = this.tree.regions[element.dataset.region];
    element.replaceChildren(document.getElementById("flame").content.cloneNode(true));
    this.graph = this.#part(".graph");
    this.buttons = [...element.querySelectorAll(".measures button")];
    this.#part(".steady").parentElement.hidden = !this.region.steady;
    this.#build();
    this.measure = Math.max(0, this.boxes.root.amounts.findIndex((amount) => amount > 0));
    this.#listen();
    this.#update();
  }

  #part(selector) {
    return this.element.querySelector(selector);
  }

  #build() {
    const { all, steady, failing } = this.region;
    const visits = this.#part(".steady").checked ? steady : all;
    this.boxes = new Boxes(this.tree, visits, failing, this.#part(".fold").checked);
    this.zoomed = this.boxes.ofNode[this.zoomed?.node ?? 0] ?? this.boxes.root;
    this.chosen = this.zoomed;
  }

  #listen() {
    const on = (target, type, act) => target.addEventListener(type, act);
    this.buttons.forEach((button, measure) => {
      on(button, "click", () => {
        this.measure = measure;
        this.#update();
      });
    });
    for (const option of [".fold", ".steady"]) {
      on(this.#part(option), "change", () => {
        this.#build();
        this.#update();
      });
    }
    on(this.#part("[type=search]"), "input", () => this.#update());
    on(this.#part(".reset"), "click", () => this.#zoom(this.boxes.root));
    on(this.graph, "mousemove", ({ target }) => this.#choose(target.box));
    on(this.graph, "click", ({ target }) => this.#zoom(target.box));
    on(this.graph, "keydown", (event) => this.#press(event));
  }

  #update() {
    const { boxes, measure } = this;
    while (this.zoomed.parent && !this.zoomed.amounts[measure]) this.zoomed = this.zoomed.parent;
    if (!this.chosen.amounts[measure]) this.chosen = this.zoomed;
    this.buttons.forEach((button, each) => {
      button.setAttribute("aria-pressed", each === measure);
      button.disabled = !boxes.root.amounts[each];
    });
    const text = this.#part("[type=search]").value;
    const amount = boxes.search(text, measure);
    this.graph.classList.toggle("searching", text !== "");
    this.#part(".matches").textContent = text
      ? `${this.#word(measure, amount)}, ${wordShare(amount, boxes.root.amounts[measure])}`
      : "";
    this.#draw();
  }

  #word(measure, amount) {
    return wordAmount(measure, amount / Math.max(this.boxes.visits, 1));
  }

  #zoom(box) {
    if (!box) return;
    this.zoomed = this.chosen = box;
    this.#draw();
  }

  #choose(box) {
    if (!box) return;
    const { measure, boxes, drawn } = this;
    drawn.get(this.chosen)?.classList.remove("chosen");
    this.chosen = box;
    if (box !== this.zoomed) drawn.get(box)?.classList.add("chosen");
    const amounts = box.amounts.flatMap((amount, each) => (amount ? this.#word(each, amount) : []));
    const share = wordShare(box.amounts[measure], boxes.root.amounts[measure]);
    this.#part(".label").textContent = box.label;
    this.#part(".amounts").textContent =
      `${amounts.join(", ")} (${share} of the ${MEASURES[measure][1]})`;
    this.#part(".detail").textContent = box.detail;
  }

  #press(event) {
    const { chosen } = this;
    const element = this.drawn.get(chosen) ?? this.drawn.get(this.zoomed);
    const row = element.parentElement;
    // Far callers are not drawn, so the row above or below need not hold a parent or a child.
    const above = this.drawn.get(chosen.parent) ?? row.previousSibling?.firstChild;
    const below = [...(row.nextSibling?.children ?? [])].find(
      ({ box }) => box.parent === chosen || row.children.length === 1,
    );
    const actions = {
      ArrowLeft: () => this.#choose(element.previousSibling?.box),
      ArrowRight: () => this.#choose(element.nextSibling?.box),
      ArrowDown: () => this.#choose(below?.box),
      ArrowUp: () => this.#choose(above?.box),
      Enter: () => this.#zoom(chosen),
      Escape: () => this.#zoom(this.boxes.root),
    };
    if (!Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  }

  /** `left` and `width` are shares of the graph's width. */
  #addRow(places, isCaller) {
    const row = this.graph.appendChild(document.createElement("div"));
    for (const { box, left, width } of places) {
      const element = Object.assign(row.appendChild(document.createElement("div")), { box });
      element.className = `${box.matches ? "match" : box.kind} ${isCaller ? "caller" : ""}`;
      if (width >= LABELLED) element.textContent = box.parent ? box.label : this.#wordRoot();
      Object.assign(element.style, { left: `${100 * left}%`, width: `${100 * width}%` });
      this.drawn.set(box, element);
    }
  }

  #wordRoot() {
    const { visits, root } = this.boxes;
    const amount = this.#word(this.measure, root.amounts[this.measure]);
    return visits > 1 ? `${amount} in an average visit, of ${visits}` : amount;
  }

  #draw() {
    const { zoomed, measure } = this;
    this.graph.replaceChildren();
    this.drawn = new Map();
    const callers = [];
    for (let box = zoomed.parent; box; box = box.parent) {
      if (callers.length < CALLERS_SHOWN || !box.parent) callers.unshift(box);
    }
    for (const box of callers) this.#addRow([{ box, left: 0, width: 1 }], true);

    let row = [{ box: zoomed, left: 0, width: 1 }];
    for (let depth = 0; row.length && depth < MOST_ROWS; depth++) {
      this.#addRow(row, false);
      const next = [];
      for (let { box: parent, left } of row) {
        for (const box of parent.childrenBy(measure)) {
          const width = box.amounts[measure] / zoomed.amounts[measure];
          if (width < NARROWEST) break;
          next.push({ box, left, width });
          left += width;
        }
      }
      row = next;
    }
    this.#part(".reset").hidden = !zoomed.parent;
    this.#choose(this.chosen);
  }
}
