// A flame graph. Only boxes wide enough to see are laid out. A wide and deep tree still has 100,000
// of those, over which a browser takes seconds if they are elements; so it is a canvas.

const ROW = 20; // pixels
const NARROWEST = 0.75;
const MOST_ROWS = 300; // a canvas has a greatest height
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
    this.canvas = this.#part("canvas");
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
    on(this.canvas, "mousemove", (event) => this.#choose(this.#boxAt(event)));
    on(this.canvas, "click", (event) => this.#zoom(this.#boxAt(event)));
    on(this.canvas, "keydown", (event) => this.#press(event));
    on(matchMedia("(prefers-color-scheme: dark)"), "change", () => this.#draw());
    on(window, "resize", () => this.show());
  }

  /** Call it when the graph has come into view, or its width has changed. */
  show() {
    if (!this.element.clientWidth) return;
    this.#layOut();
    this.#draw();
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
    this.searching = text !== "";
    this.#part(".matches").textContent = text
      ? `${this.#word(measure, amount)}, ${wordShare(amount, boxes.root.amounts[measure])}`
      : "";
    this.show();
  }

  #word(measure, amount) {
    return wordAmount(measure, amount / Math.max(this.boxes.visits, 1));
  }

  #zoom(box) {
    if (!box) return;
    this.zoomed = this.chosen = box;
    this.show();
  }

  #choose(box) {
    if (!box || box === this.chosen) return;
    this.chosen = box;
    this.#draw();
  }

  #boxAt({ offsetX, offsetY }) {
    const row = this.rows[Math.floor(offsetY / ROW)];
    return row?.find(({ x, width }) => offsetX >= x && offsetX < x + width)?.box;
  }

  #press(event) {
    const { rows, chosen } = this;
    const depth = Math.max(0, rows.findIndex((row) => row.some(({ box }) => box === chosen)));
    const at = rows[depth].findIndex(({ box }) => box === chosen);
    const under = ({ box }) => box.parent === chosen || rows[depth].length === 1;
    const over = ({ box, caller }) => box === chosen.parent || caller;
    const actions = {
      ArrowLeft: () => this.#choose(rows[depth][at - 1]?.box),
      ArrowRight: () => this.#choose(rows[depth][at + 1]?.box),
      ArrowDown: () => this.#choose(rows[depth + 1]?.find(under)?.box),
      ArrowUp: () => this.#choose(rows[depth - 1]?.find(over)?.box),
      Enter: () => this.#zoom(chosen),
      Escape: () => this.#zoom(this.boxes.root),
    };
    if (!Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  }

  #layOut() {
    const { zoomed, measure } = this;
    const width = this.element.clientWidth;
    const callers = [];
    for (let box = zoomed.parent; box; box = box.parent) {
      if (callers.length < CALLERS_SHOWN || !box.parent) callers.unshift(box);
    }
    this.rows = callers.map((box) => [{ box, x: 0, width, caller: true }]);

    const scale = width / zoomed.amounts[measure];
    let row = [{ box: zoomed, x: 0, width }];
    while (row.length && this.rows.length < MOST_ROWS) {
      this.rows.push(row);
      const next = [];
      for (let { box: parent, x } of row) {
        for (const box of parent.childrenBy(measure)) {
          const boxWidth = box.amounts[measure] * scale;
          if (boxWidth < NARROWEST) break;
          next.push({ box, x, width: boxWidth });
          x += boxWidth;
        }
      }
      row = next;
    }
    this.canvas.style.height = `${this.rows.length * ROW}px`;
    this.canvas.width = Math.round(width * devicePixelRatio);
    this.canvas.height = Math.round(this.rows.length * ROW * devicePixelRatio);
    this.#part(".reset").hidden = !zoomed.parent;
  }

  #label(box) {
    if (box.parent) return box.label;
    const { visits } = this.boxes;
    const amount = this.#word(this.measure, box.amounts[this.measure]);
    return visits > 1 ? `${amount} in an average visit, of ${visits}` : amount;
  }

  /** A canvas cannot read light-dark(), so the style sheet is asked what it comes to. */
  #colourOf(kind) {
    const swatch = this.element.appendChild(document.createElement("i"));
    swatch.className = kind;
    const { color } = getComputedStyle(swatch);
    swatch.remove();
    return color;
  }

  #draw() {
    const pen = this.canvas.getContext("2d");
    const style = getComputedStyle(this.canvas);
    const colours = {};
    pen.reset();
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `${style.fontSize} ${style.fontFamily}`;
    pen.textBaseline = "middle";
    const letter = pen.measureText("m").width;
    const ink = style.color;
    this.rows.forEach((row, depth) => {
      for (const { box, x, width, caller } of row) {
        const y = depth * ROW;
        pen.globalAlpha = !box.matches && (caller || this.searching) ? 0.5 : 1;
        const kind = box.matches ? "match" : box.kind;
        pen.fillStyle = colours[kind] ??= this.#colourOf(kind);
        pen.fillRect(x, y, width > 3 ? width - 1 : width, ROW - 1);
        pen.fillStyle = pen.strokeStyle = ink;
        if (box === this.chosen && box !== this.zoomed) {
          pen.strokeRect(x + 0.5, y + 0.5, width - 2, ROW - 2);
        }
        const room = Math.floor((width - 8) / letter);
        if (room < 3) continue;
        const label = this.#label(box);
        const clipped = label.length > room ? `${label.slice(0, room - 1)}…` : label;
        pen.fillText(clipped, x + 4, y + ROW / 2, width - 8);
      }
    });
    this.#describe(this.chosen);
  }

  #describe(box) {
    const { measure, boxes } = this;
    const amounts = box.amounts.flatMap((amount, each) => (amount ? this.#word(each, amount) : []));
    const share = wordShare(box.amounts[measure], boxes.root.amounts[measure]);
    this.#part(".label").textContent = box.label;
    this.#part(".amounts").textContent =
      `${amounts.join(", ")} (${share} of the ${MEASURES[measure][1]})`;
    this.#part(".detail").textContent = box.detail;
  }
}
