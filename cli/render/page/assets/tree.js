// The call tree that tree.c wrote into the page, and the boxes of a flame graph made from it.
"use strict";

// In the order of enum measure.
const MEASURES = [
  ["launch", "launches"], ["copy", "copies"], ["memset", "memsets"], ["wait", "waits"],
  ["time", "time"],
];
const TIME = MEASURES.length - 1;
// The places in a node and in a path, as tree.c writes them.
const [PARENT, CAPTION] = [0, 1];
const [NODE, LINE, WORK, AMOUNTS] = [0, 1, 2, 3];

const trees = new Map();

/** One report's captions, nodes and regions. A node's parent has a lower number. */
function treeNamed(name) {
  const content = (part) => document.getElementById(`${name}-${part}`).content.textContent;
  if (!trees.has(name)) {
    const captions = content("captions").split("\n").map((line) => {
      const [kind, label = "", detail = "", library] = line.split("\t");
      return { kind, label, detail, library };
    });
    // Each item is followed by a comma, which JSON forbids for the last.
    trees.set(name, { captions, ...JSON.parse(content("tree").replaceAll(",]", "]")) });
  }
  return trees.get(name);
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
  }

  get kind() {
    return this.failing ? "failing" : this.folded ? "library" : this.caption.kind;
  }

  get label() {
    if (!this.parent) return "all";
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
  constructor(tree, { visits, paths }, failing, fold) {
    Object.assign(this, { tree, visits, paths, failing: new Set(failing), fold });
    this.root = new Box(null, tree.captions[0], 0);
    this.all = [this.root]; // parents first
    this.ofNode = new Array(tree.nodes.length);
    this.ofNode[0] = this.root;
    for (const path of paths) {
      let box = this.#frame(path[NODE]);
      if (path[LINE]) box = this.#child(box, tree.captions[path[LINE]], 0);
      box = this.#child(box, tree.captions[path[WORK]], path[NODE]);
      for (let each = 0; each <= TIME; each++) box.amounts[each] += path[AMOUNTS + each];
    }
    for (const { amounts, parent } of this.all.slice(1).reverse()) {
      for (let each = 0; each <= TIME; each++) parent.amounts[each] += amounts[each];
    }
  }

  #child(parent, caption, node, key = caption) {
    parent.children ??= new Map();
    if (!parent.children.has(key)) {
      this.all.push(new Box(parent, caption, node));
      parent.children.set(key, this.all.at(-1));
    }
    return parent.children.get(key);
  }

  /** The box of a node, made with those of its callers. A guessed loop shows only if it fails. */
  #frame(innermost) {
    const { nodes, captions } = this.tree;
    const missing = [];
    for (let node = innermost; !this.ofNode[node]; node = nodes[node][PARENT]) missing.push(node);
    for (const node of missing.reverse()) {
      const caption = captions[nodes[node][CAPTION]];
      let box = this.ofNode[nodes[node][PARENT]];
      if (this.fold && caption.library && !this.failing.has(node)) {
        if (!box.folded) box = this.#child(box, caption, node, caption.library);
        (box.folded ??= new Set()).add(caption.library);
      } else if (caption.kind !== "guessed-loop" || this.failing.has(node)) {
        box = this.#child(box, caption, node);
      }
      box.failing ||= this.failing.has(node);
      this.ofNode[node] = box;
    }
    return this.ofNode[innermost];
  }

  /** Marks the boxes that hold the text, in folded frames too. Returns the amount beneath them. */
  search(text, measure) {
    const { nodes, captions } = this.tree;
    const wanted = text.toLowerCase();
    const holds = ({ label, detail }) => `${label}\n${detail}`.toLowerCase().includes(wanted);
    for (const caption of captions) caption.found = text !== "" && holds(caption);
    for (const box of this.all) box.matches = box.caption.found;
    if (!text) return 0;
    const beneath = new Uint8Array(nodes.length);
    for (let node = 1; node < nodes.length; node++) {
      const { found } = captions[nodes[node][CAPTION]];
      if (found && this.ofNode[node]) this.ofNode[node].matches = true;
      beneath[node] = found || beneath[nodes[node][PARENT]];
    }
    const isFound = (path) =>
      beneath[path[NODE]] || captions[path[LINE]].found || captions[path[WORK]].found;
    return this.paths.filter(isFound).reduce((sum, path) => sum + path[AMOUNTS + measure], 0);
  }
}
