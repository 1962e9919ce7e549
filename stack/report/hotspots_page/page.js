"use strict";

const dialog = document.querySelector("dialog");

function drillDown(button) {
  const spots = button.dataset.spots
    .split(" ")
    .map((number) => document.getElementById(`spot-${number}`).content.firstElementChild.cloneNode(true));
  // The latest bump's hunks come first, and among them those that needed a person.
  const rank = (spot) => 2 * Number(spot.dataset.bump) + Number("byHand" in spot.dataset);
  spots.sort((one, other) => rank(other) - rank(one));
  document.getElementById("drill-title").textContent = button.dataset.title;
  document.getElementById("drill-advice").textContent = button.dataset.advice ?? "";
  document.getElementById("drill-spots").replaceChildren(...spots);
  dialog.showModal();
  document.getElementById("drill-body").scrollTop = 0;
}

function sortBy(heading) {
  const table = heading.closest("table");
  const rows = [...table.tBodies[0].rows];
  const value = (row) => {
    const cell = row.cells[heading.cellIndex];
    return cell.dataset.value ?? cell.textContent.trim();
  };
  const before = heading.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : !heading.classList.contains("name");
  const order = new Intl.Collator("en", { numeric: true });
  rows.sort((one, other) => order.compare(value(one), value(other)) * (descending ? -1 : 1));
  table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  table.tBodies[0].append(...rows);
}

function expand(button) {
  const table = button.closest("section").querySelector("table");
  const short = table.classList.toggle("short");
  button.setAttribute("aria-expanded", String(!short));
  button.textContent = short ? `Show all ${table.tBodies[0].rows.length}` : "Show fewer";
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (target === dialog) dialog.close();
  else if (button?.matches("[data-spots]")) drillDown(button);
  else if (button?.matches("[data-sort]")) sortBy(button.closest("th"));
  else if (button?.matches("[data-expand]")) expand(button);
});
