"use strict";

/** Filters, sorts and paginates the rows of one table. */
class TableView {
  constructor(container) {
    this.body = container.querySelector("tbody");
    this.rows = [...this.body.rows]; // In the original order, to which map tiles refer.
    this.sortedRows = this.rows;
    this.searchTexts = new Map(this.rows.map((row) => [row, row.textContent.toLowerCase()]));
    this.searchInput = container.querySelector("input");
    this.selects = [...container.querySelectorAll("select")];
    this.output = container.querySelector("output");
    this.moreButton = container.querySelector(".more");
    this.headers = [...container.querySelectorAll("th")];
    this.pageSize = Number(container.dataset.pageSize);

    container.querySelector(".filters").addEventListener("input", () => this.applyFilters());
    this.moreButton.addEventListener("click", () => this.showNextPage());
    for (const header of this.headers) {
      header.querySelector("button").addEventListener("click", () => this.sortByColumn(header));
    }
    this.applyFilters();
  }

  applyFilters() {
    const words = this.searchInput.value.toLowerCase().split(/\s+/);
    const selects = this.selects.filter((select) => select.value);
    this.matchingRows = this.sortedRows.filter(
      (row) =>
        selects.every((select) => row.dataset[select.name] === select.value) &&
        words.every((word) => this.searchTexts.get(row).includes(word)),
    );
    this.showRows(this.matchingRows.slice(0, this.pageSize));
  }

  /** Makes `rows` the only rows in the document, so that layout cost stays bounded. */
  showRows(rows) {
    for (const row of rows) row.hidden = false;
    this.body.replaceChildren(...rows);
    const total = this.matchingRows.length;
    this.output.textContent = `${rows.length.toLocaleString("en")} of ${total.toLocaleString("en")} rows`;
    this.moreButton.hidden = rows.length === total;
  }

  showNextPage() {
    const shownCount = this.body.rows.length;
    this.showRows(this.matchingRows.slice(0, shownCount + this.pageSize));
    focusRow(this.matchingRows[shownCount]);
  }

  /** Shows and focuses `row`. If it is not on the page, it is put first. */
  revealRow(row) {
    if (!row.isConnected) {
      this.searchInput.value = "";
      for (const select of this.selects) select.value = "";
      this.matchingRows = [row, ...this.sortedRows.filter((other) => other !== row)];
      this.showRows(this.matchingRows.slice(0, this.pageSize));
    }
    focusRow(row);
  }

  sortByColumn(header) {
    const isNumeric = header.classList.contains("number");
    const isDescending = header.ariaSort ? header.ariaSort === "ascending" : isNumeric;
    for (const other of this.headers) other.ariaSort = null;
    header.ariaSort = isDescending ? "descending" : "ascending";
    const keys = new Map();
    for (const row of this.rows) {
      const text = row.cells[header.cellIndex].textContent.trim();
      keys.set(row, isNumeric ? Number(text.replaceAll(",", "")) || 0 : text);
    }
    const compare = isNumeric ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
    const sign = isDescending ? -1 : 1;
    this.sortedRows = this.rows.toSorted((a, b) => sign * compare(keys.get(a), keys.get(b)));
    this.applyFilters();
  }
}

function focusRow(row) {
  row.tabIndex = -1;
  row.focus({ preventScroll: true });
  row.scrollIntoView({ block: "center" });
}

/** The map is one tab stop. Arrow keys select a tile, and Enter reveals its row in `table`. */
function connectMap(map, table) {
  const tiles = [...map.querySelectorAll(".tile")];
  const cursor = document.getElementById("map-cursor");
  const status = document.getElementById("map-status");
  const getRow = (tile) => table.rows[tile.dataset.row];
  let selectedIndex = -1;

  function selectTile(index) {
    selectedIndex = Math.min(Math.max(index, 0), tiles.length - 1);
    const tile = tiles[selectedIndex];
    for (const name of ["x", "y", "width", "height"]) {
      cursor.setAttribute(name, tile.getAttribute(name));
    }
    const selectors = ["b", "small", ".key", ".number"];
    const texts = selectors.map((selector) => getRow(tile).querySelector(selector).textContent);
    status.textContent = `${texts.join(" · ")} tokens`;
  }

  function findFileStart(siblingName) {
    const file = tiles[selectedIndex]?.parentNode[siblingName];
    const tile = file?.querySelector(".tile");
    return tile ? tiles.indexOf(tile) : selectedIndex;
  }

  const keyActions = {
    ArrowRight: () => selectTile(selectedIndex + 1),
    ArrowLeft: () => selectTile(selectedIndex - 1),
    ArrowDown: () => selectTile(findFileStart("nextElementSibling")),
    ArrowUp: () => selectTile(findFileStart("previousElementSibling")),
    Home: () => selectTile(0),
    End: () => selectTile(tiles.length - 1),
    Enter: () => table.revealRow(getRow(tiles[Math.max(selectedIndex, 0)])),
  };
  map.addEventListener("keydown", (event) => {
    if (event.key in keyActions && !(event.altKey || event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      keyActions[event.key]();
    }
  });
  map.addEventListener("pointerover", ({ target }) => {
    if (target.matches(".tile")) selectTile(tiles.indexOf(target));
  });
  map.addEventListener("click", ({ target }) => {
    if (target.matches(".tile")) table.revealRow(getRow(target));
  });
}

for (const container of document.querySelectorAll(".table")) {
  const table = new TableView(container);
  if (container.id === "sections") connectMap(document.getElementById("map"), table);
}
