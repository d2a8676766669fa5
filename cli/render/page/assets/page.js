// Shows one region at a time. Without scripts, they follow each other.

// Before the body is read, so that the browser never lays out the other regions.
document.documentElement.classList.add("scripted");

const flames = new Map();

function showRegion(region) {
  for (const each of document.querySelectorAll(".region")) {
    each.classList.toggle("chosen", each === region);
  }
  for (const tab of document.querySelectorAll("nav button")) {
    tab.setAttribute("aria-pressed", tab.value === region.id);
  }
  for (const element of region.querySelectorAll(".flame")) {
    if (flames.has(element)) flames.get(element).show();
    else flames.set(element, new Flame(element));
  }
}

function addTabs(regions) {
  const tabs = document.createElement("nav");
  tabs.setAttribute("aria-label", "Regions");
  for (const region of regions) {
    const tab = tabs.appendChild(document.createElement("button"));
    tab.value = region.id;
    tab.className = region.querySelector("h2").className;
    tab.textContent = region.querySelector(".title").textContent;
    tab.addEventListener("click", () => showRegion(region));
  }
  regions[0].before(tabs);
}

document.addEventListener("DOMContentLoaded", () => {
  const regions = [...document.querySelectorAll(".region")];
  const linked = (hash) => regions.find((region) => `#${region.id}` === hash);
  if (!regions.length) return;
  if (regions.length > 1) addTabs(regions);
  showRegion(linked(location.hash) ?? regions[0]);
  for (const link of document.querySelectorAll("a[href^='#region-']")) {
    link.addEventListener("click", () => showRegion(linked(link.hash)));
  }
  window.addEventListener("hashchange", () => showRegion(linked(location.hash) ?? regions[0]));
});
