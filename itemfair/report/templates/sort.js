const collator = new Intl.Collator(undefined, { numeric: true });
const compare = (a, b) =>
  "key" in a.dataset && "key" in b.dataset
    ? a.dataset.key - b.dataset.key
    : collator.compare(a.textContent, b.textContent);

for (const table of document.querySelectorAll("table")) {
  const body = table.tBodies[0];
  const headers = body.rows.length > 3 ? [...table.tHead.rows[0].cells] : [];
  headers.forEach((header, column) => {
    // A real button would vanish from the header that a printed table repeats on each page.
    const button = document.createElement("div");
    button.setAttribute("role", "button");
    button.tabIndex = 0;
    button.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      button.click();
    });
    button.append(...header.childNodes);
    header.append(button);
    button.addEventListener("click", () => {
      const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      // Missing values go last in either direction.
      const absent = (row) => row.cells[column].classList.contains("absent");
      const order = (a, b) => absent(a) - absent(b) || sign * compare(a.cells[column], b.cells[column]);
      const rows = [...body.rows].sort(order);
      body.replaceChildren();
      rows.forEach((row) => body.append(row));
    });
  });
}
