// The call tree that tree.c wrote into the page, and the boxes of a flame graph made from it.
"use strict";

// In the order of enum box_kind, and of enum measure.
const KINDS = [
  "user", "library", "loop", "library-loop", "mark", "guessed-loop",
  "kernel", "copy", "wait", "other",
];
const MEASURES = [
  ["launch", "launches"], ["copy", "copies"], ["memset", "memsets"], ["wait", "waits"],
  ["time", "time"],
];
const TIME = MEASURES.length - 1;

/** One report's stacks. Node 0 is the root, and a node's parent has a lower number. */
class CallTree {
  static #read = new Map();

  static named(name) {
    if (!CallTree.#read.has(name)) CallTree.#read.set(name, new CallTree(name));
    return CallTree.#read.get(name);
  }

  constructor(name) {
    const content = (part) => document.getElementById(`${name}-${part}`).content.textContent;
    const texts = content("texts").split("\n");
    const { boxes, nodes, regions } = JSON.parse(content("tree"));
    this.regions = regions;
    this.nodes = nodes;
    this.size = nodes.length / 2 + 1;
    // What a box says, whether of a frame or of work.
    this.captions = [];
    for (let at = 0; at < boxes.length; at += 4) {
      const [label, detail, library] = boxes.slice(at + 1, at + 4).map((text) => texts[text]);
      this.captions.push({ kind: KINDS[boxes[at]], label, detail, library });
    }
  }

  parentOf(node) {
    return this.nodes[2 * node - 2];
  }

  captionOf(node) {
    return this.captions[this.nodes[2 * node - 1]];
  }
}

/** A frame, a run of folded library frames, or work. */
class Box {
  children = null; // by caption, or by library where folded
  amounts = MEASURES.map(() => 0);
  folded = null; // the libraries that it stands for
  failing = false;
  matches = false;

  constructor(parent, caption, node) {
    this.parent = parent;
    this.caption = caption;
    this.node = node;
    this.depth = parent ? parent.depth + 1 : 0;
  }

  get kind() {
    return this.failing ? "failing" : this.folded ? "library" : this.caption.kind;
  }

  get label() {
    if (this.folded) return `… ${[...this.folded].join(", ")}`;
    return this.caption.kind.endsWith("loop") ? `↻ ${this.caption.label}` : this.caption.label;
  }

  get detail() {
    return this.folded ? `Folded frames, from ${this.caption.label}` : this.caption.detail;
  }

  /** Those that have any of the measure, the largest first. */
  childrenBy(measure) {
    return [...(this.children?.values() ?? [])]
      .filter((child) => child.amounts[measure] > 0)
      .sort((a, b) => b.amounts[measure] - a.amounts[measure]);
  }
}

/** The boxes for some visits of a region. */
class Boxes {
  constructor(tree, visits, failing, fold) {
    this.tree = tree;
    this.visits = visits;
    this.root = new Box(null, { kind: "mark", label: "all", detail: "" }, 0);
    this.all = [this.root]; // parents first
    this.ofNode = new Array(tree.size).fill(null);
    this.ofNode[0] = this.root;
    this.#addFrames(new Set(failing), fold);
    this.#addWork();
  }

  #child(parent, key, caption, node) {
    parent.children ??= new Map();
    let box = parent.children.get(key);
    if (!box) {
      box = new Box(parent, caption, node);
      parent.children.set(key, box);
      this.all.push(box);
    }
    return box;
  }

  #addFrames(failing, fold) {
    const { tree, ofNode } = this;
    const { paths } = this.visits;
    const used = new Uint8Array(tree.size);
    for (let at = 0; at < paths.length; at += 4) {
      for (let node = paths[at]; node && !used[node]; node = tree.parentOf(node)) used[node] = 1;
    }
    for (let node = 1; node < tree.size; node++) {
      if (!used[node]) continue;
      const parent = ofNode[tree.parentOf(node)];
      const caption = tree.captionOf(node);
      let box = parent;
      if (fold && caption.library && !failing.has(node)) {
        if (!parent.folded) box = this.#child(parent, caption.library, caption, node);
        (box.folded ??= new Set()).add(caption.library);
      } else if (caption.kind !== "guessed-loop" || failing.has(node)) {
        box = this.#child(parent, caption, caption, node);
      }
      box.failing ||= failing.has(node);
      ofNode[node] = box;
    }
  }

  /** Calls back with each path's node, the caption of its work, and its amount of a measure. */
  #eachPath(visit) {
    const { paths, work } = this.visits;
    for (let at = 0; at < paths.length; at += 4) {
      const [caption, measures] = [work[2 * paths[at + 1]], work[2 * paths[at + 1] + 1]];
      const [count, time] = [paths[at + 2], paths[at + 3]];
      const amountOf = (measure) => (measure === TIME ? time : ((measures >> measure) & 1) * count);
      visit(paths[at], this.tree.captions[caption], amountOf);
    }
  }

  #addWork() {
    this.#eachPath((node, caption, amountOf) => {
      const { amounts } = this.#child(this.ofNode[node], caption, caption, node);
      for (let measure = 0; measure <= TIME; measure++) amounts[measure] += amountOf(measure);
    });
    for (let at = this.all.length - 1; at > 0; at--) {
      const { amounts, parent } = this.all[at];
      for (let measure = 0; measure <= TIME; measure++) parent.amounts[measure] += amounts[measure];
    }
  }

  /** Marks the boxes that hold the text, in folded frames too. Returns the amount beneath them. */
  search(text, measure) {
    const { tree, ofNode } = this;
    for (const box of this.all) box.matches = false;
    if (!text) return 0;
    const wanted = text.toLowerCase();
    const holds = ({ label, detail }) => `${label}\n${detail}`.toLowerCase().includes(wanted);
    const found = new Set(tree.captions.filter(holds));
    const beneath = new Uint8Array(tree.size);
    for (let node = 1; node < tree.size; node++) {
      const matches = ofNode[node] !== null && found.has(tree.captionOf(node));
      if (matches) ofNode[node].matches = true;
      beneath[node] = matches || beneath[tree.parentOf(node)];
    }
    let amount = 0;
    this.#eachPath((node, caption, amountOf) => {
      if (found.has(caption)) ofNode[node].children.get(caption).matches = true;
      if (found.has(caption) || beneath[node]) amount += amountOf(measure);
    });
    return amount;
  }
}
