"use strict";
const PAGE_ROWS = 15;
const dataOf = (holder) => JSON.parse(holder.querySelector("script").textContent);

// Text goes in through textContent alone, so nothing from a run is ever read as markup.
function add(parent, tag, text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

// Numbers sort by value and before text, also in a column that mixes them, as None and 3 do.
function compare(a, b) {
  const [x, y] = [a, b].map((text) => Number(text.replace(/^(-?)inf$/, "$1Infinity")));
  return isNaN(x) - isNaN(y) || (x > y) - (x < y) || (a > b) - (a < b);
}

function showTable(holder) {
  const { columns, numeric, rows, total } = dataOf(holder);
  const table = add(holder, "table");
  const head = add(add(table, "thead"), "tr");
  const body = add(table, "tbody");
  const pager = add(holder, "div");
  const [previous, next] = ["Previous", "Next"].map((name) => add(pager, "button", name));
  const position = add(pager, "span");
  let first = 0;

  function draw() {
    body.replaceChildren();
    for (const row of rows.slice(first, first + PAGE_ROWS)) {
      const line = add(body, "tr");
      row.forEach((text, column) => {
        const cell = add(line, "td", text);
        if (!numeric[column]) Object.assign(cell, { className: "text", title: text });
      });
    }
    const last = Math.min(first + PAGE_ROWS, rows.length);
    const rest = total > rows.length ? `, the first of ${total}` : "";
    position.textContent = `${first + 1} to ${last} of ${rows.length}${rest}`;
    previous.disabled = first === 0;
    next.disabled = last === rows.length;
  }

  columns.forEach((name, column) => {
    const cell = add(head, "th");
    if (!numeric[column]) cell.className = "text";
    add(cell, "button", name).onclick = () => {
      const sign = cell.ariaSort === "ascending" ? -1 : 1;
      for (const other of head.children) other.ariaSort = null;
      cell.ariaSort = sign > 0 ? "ascending" : "descending";
      rows.sort(({ [column]: a }, { [column]: b }) =>
        (a === "") - (b === "") || sign * compare(a, b));
      first = 0;
      draw();
    };
  });
  previous.onclick = () => { first -= PAGE_ROWS; draw(); };
  next.onclick = () => { first += PAGE_ROWS; draw(); };
  Object.assign(pager, { className: "pager", hidden: rows.length <= PAGE_ROWS });
  draw();
}

function showPlot(holder) {
  const { data, layout } = dataOf(holder);
  const frame = { margin: { t: 12, r: 12, b: 48, l: 60 }, font: { size: 12 }, hovermode: "closest" };
  const config = { displaylogo: false, responsive: true, showSendToCloud: false };
  return Plotly.newPlot(holder, data, { ...frame, ...layout }, config);
}

document.querySelectorAll(".table").forEach(showTable);
// One at a time, so that the page answers while its charts are drawn.
(async () => {
  for (const holder of document.querySelectorAll(".plot")) {
    await showPlot(holder);
    await new Promise((resume) => setTimeout(resume));
  }
  document.body.dataset.drawn = "yes";
})();
